/* edgecap turns a photo into a sentence, on the device.
 *
 *     edgecap_model *model;
 *     edgecap_captioner *captioner;
 *     edgecap_description *description;
 *     if (edgecap_model_open(NULL, &model) ||
 *         edgecap_captioner_new(model, NULL, &captioner) ||
 *         edgecap_describe_image(captioner, bytes, length, NULL, &description)) {
 *         fprintf(stderr, "%s\n", edgecap_last_error());
 *         return 1;
 *     }
 *     puts(description->text);
 *     edgecap_description_free(description);
 *     edgecap_captioner_free(captioner);
 *     edgecap_model_free(model);
 *
 * Errors. A function that can fail returns EDGECAP_OK, which is zero, or another code. It then sets
 * its result to NULL, and edgecap_last_error() says why. No panic unwinds into the caller. A picture
 * or a model that is too large for the memory is an error; only the failure of a small allocation
 * ends the process.
 *
 * Structs. One that you fill in starts with `size`, which you set to its sizeof. Zero is the default
 * for every other field, so `edgecap_options options = {sizeof options};` is whole. Later versions
 * add fields only at the end, of these and of the structs that the library gives you.
 *
 * Threads. A model is immutable, and any number of threads may share it. A captioner describes one
 * picture at a time: a second call waits for the first, so make one captioner for each thread that
 * should work at once. edgecap_cancel() may be called from any thread. Nothing may be freed while a
 * call is using it, but a model may be freed before its captioners.
 *
 * All text is UTF-8. Pointers that you pass are borrowed for the call alone, unless it says so.
 */
#ifndef EDGECAP_H
#define EDGECAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t edgecap_error;
enum {
    EDGECAP_OK = 0,
    EDGECAP_ERROR_ARGUMENT = 1,    /* a null pointer, an unknown value, a frame or region that does not fit */
    EDGECAP_ERROR_MODEL = 2,       /* the pack is missing, damaged or too new */
    EDGECAP_ERROR_IMAGE = 3,       /* the bytes are no image, or a damaged one */
    EDGECAP_ERROR_TOO_LARGE = 4,   /* over max_pixels, or over the memory that there is */
    EDGECAP_ERROR_DEVICE = 5,      /* the device is not there, or failed */
    EDGECAP_ERROR_CANCELLED = 6,
    EDGECAP_ERROR_UNSUPPORTED = 7, /* this build leaves it out, or libheif is not installed */
    EDGECAP_ERROR_INTERNAL = 8     /* a fault in edgecap: please report it */
};

/* Why this thread's last failed call failed, in one line. It lasts until the thread's next failure. */
const char *edgecap_last_error(void);

/* Such as "0.1.0". */
const char *edgecap_version(void);

/* Models */

typedef struct edgecap_model edgecap_model;

/* Maps an .ecap file, which must not be written to while the model lives. NULL opens the built-in
 * model. */
edgecap_error edgecap_model_open(const char *path, edgecap_model **model);
/* Copies a pack. */
edgecap_error edgecap_model_from_bytes(const void *bytes, size_t length, edgecap_model **model);
/* Uses a pack where it lies, as in flash. It must be aligned to 8 bytes (64 is faster), and stay as
 * it is until the model and its captioners are freed. */
edgecap_error edgecap_model_from_static(const void *bytes, size_t length, edgecap_model **model);
/* Like the other free functions, it accepts NULL. */
void edgecap_model_free(edgecap_model *model);

/* Captioners */

typedef struct edgecap_captioner edgecap_captioner;

typedef struct edgecap_options {
    size_t size;
    const char *device;    /* "auto", "cpu", "vulkan", "vulkan:1", "metal", "dx12" or "gl" */
    uint64_t max_pixels;   /* of an encoded image; 256 million by default */
    uint32_t threads;      /* at most 256; one for each core by default, up to four */
    uint32_t alternatives; /* the most other sentences to look for */
    uint32_t exact;        /* nonzero: compute in f32, and not in integers or fp16 */
    uint32_t always;       /* nonzero: caption even a picture that would be declined */
    uint32_t gendered;     /* nonzero: allow "man" and "woman", which are guesses */
    uint32_t photos;       /* about how many there will be, for "auto" to go by; 100 by default */
    uint32_t captioners;   /* how many share those photos, side by side; one by default */
    uint32_t reserved;
} edgecap_options;

/* `options` may be NULL. */
edgecap_error edgecap_captioner_new(const edgecap_model *model, const edgecap_options *options,
                                    edgecap_captioner **captioner);
void edgecap_captioner_free(edgecap_captioner *captioner);

/* Makes the captioner's running call, and any that are waiting, return EDGECAP_ERROR_CANCELLED.
 * Later calls are not affected. It does not wait. */
void edgecap_cancel(edgecap_captioner *captioner);

/* Pictures */

enum {
    EDGECAP_RGB = 1,
    EDGECAP_BGR = 2,
    EDGECAP_RGBA = 3, /* the fourth byte of this and of BGRA is ignored */
    EDGECAP_BGRA = 4,
    EDGECAP_GREY = 5,
    EDGECAP_YUYV = 6,
    EDGECAP_NV12 = 7, /* two planes */
    EDGECAP_NV21 = 8,
    EDGECAP_I420 = 9, /* three planes */
    EDGECAP_I422 = 10,
    EDGECAP_I444 = 11
};
/* The default is limited for YUV, and full for grey. */
enum { EDGECAP_RANGE_LIMITED = 1, EDGECAP_RANGE_FULL = 2 };
enum { EDGECAP_BT601 = 0, EDGECAP_BT709 = 1, EDGECAP_BT2020 = 2 };

/* Raw pixels, top row first. They are read where they lie, and not copied. */
typedef struct edgecap_frame {
    size_t size;
    const uint8_t *planes[3]; /* as many as the format has */
    size_t lengths[3];        /* the bytes that may be read from each; too few is an error */
    size_t strides[3];        /* the bytes from one row to the next; by default, with no padding */
    uint32_t format;
    uint32_t width, height;
    uint32_t range;
    uint32_t matrix;
    uint32_t reserved;
} edgecap_frame;

/* How to look at a picture: first turned, and then cut to a region. */
typedef struct edgecap_view {
    size_t size;
    int32_t rotation; /* degrees clockwise: a multiple of 90 */
    /* In pixels of the turned picture, and cut off at its edges. All zero is the whole of it. */
    uint32_t x, y, width, height;
    uint32_t reserved;
} edgecap_view;

/* Descriptions */

enum {
    EDGECAP_DESCRIBED = 0,
    EDGECAP_UNSURE = 1,  /* the text starts with "Possibly" */
    EDGECAP_DECLINED = 2 /* it is no usable photo, and the text says what it is */
};

typedef struct edgecap_word {
    const char *word;
    float probability;
    float precision;           /* of photos that scored about this, the share that had the word */
    float x, y, width, height; /* where it was seen, in fractions of the view */
} edgecap_word;

typedef struct edgecap_description {
    const char *text;    /* what to show or speak, in at most 125 characters */
    const char *caption; /* in lowercase, with no hedge; NULL if no sentence was made */
    const char *reason;  /* a stable code such as "blurred" if it was declined, or else NULL */
    int32_t status;
    float confidence; /* the chance that the caption names nothing absent; negative if unknown */
    size_t word_count;
    const edgecap_word *const *words; /* likeliest first */
    size_t alternative_count;
    const char *const *alternatives;
} edgecap_description;

/* Describes the bytes of a JPEG, PNG, WebP, GIF, BMP, TIFF, ICO, HEIC or AVIF file. `view` may be
 * NULL. */
edgecap_error edgecap_describe_image(edgecap_captioner *captioner, const void *bytes, size_t length,
                                     const edgecap_view *view, edgecap_description **description);
edgecap_error edgecap_describe_frame(edgecap_captioner *captioner, const edgecap_frame *frame,
                                     const edgecap_view *view, edgecap_description **description);
/* Frees it and all that it points to. It does not depend on its captioner. */
void edgecap_description_free(edgecap_description *description);

/* Logging */

enum { EDGECAP_LOG_ERROR = 1, EDGECAP_LOG_WARNING = 2, EDGECAP_LOG_INFO = 3 };
typedef void (*edgecap_log_callback)(int32_t level, const char *message, void *user);

/* Sets the one callback of the process, or with NULL removes it. It may be called from any thread,
 * but by one at a time, and must not call into edgecap. Once this returns, the old one is not called
 * again. Without one, nothing is logged. */
void edgecap_set_log(edgecap_log_callback callback, void *user);

#ifdef __cplusplus
}
#endif

#endif
