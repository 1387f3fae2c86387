/* Times a 1080p NV12 frame and a JPEG through the C library, by turns.
 * Usage: frame FRAME.nv12 PHOTO.jpg */
#include <edgecap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 1920, HEIGHT = 1080, LUMA = WIDTH * HEIGHT, RUNS = 201 };

static void check(int failed, const char *why) {
    if (failed) {
        fprintf(stderr, "frame: %s\n", why ? why : edgecap_last_error());
        exit(1);
    }
}

static size_t read_file(const char *path, uint8_t *bytes, size_t most) {
    FILE *file = fopen(path, "rb");
    check(!file, "cannot open a file");
    size_t length = fread(bytes, 1, most, file);
    fclose(file);
    return length;
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static uint8_t pixels[LUMA * 3 / 2], jpeg[1 << 22];
    check(argc != 3, "name an NV12 frame and a JPEG");
    check(read_file(argv[1], pixels, sizeof pixels) != sizeof pixels, "the frame is too short");
    size_t jpeg_length = read_file(argv[2], jpeg, sizeof jpeg);
    edgecap_frame frame = {sizeof frame, {pixels, pixels + LUMA}, {LUMA, LUMA / 2}, {0},
                           EDGECAP_NV12, WIDTH, HEIGHT};
    edgecap_options options = {sizeof options, .always = 1};
    edgecap_model *model;
    edgecap_captioner *captioner;
    check(edgecap_model_open(NULL, &model) || edgecap_captioner_new(model, &options, &captioner), NULL);

    double times[2][RUNS];
    for (int run = 0; run < 2 * RUNS; run++) {
        edgecap_description *description;
        double start = milliseconds();
        check(run % 2 ? edgecap_describe_image(captioner, jpeg, jpeg_length, NULL, &description)
                      : edgecap_describe_frame(captioner, &frame, NULL, &description),
              NULL);
        times[run % 2][run / 2] = milliseconds() - start;
        edgecap_description_free(description);
    }
    for (int kind = 0; kind < 2; kind++) {
        qsort(times[kind], RUNS, sizeof(double), rising);
        printf("%-12s%8.2f ms\n", kind ? "JPEG" : "1080p NV12", times[kind][RUNS / 2]);
    }
    edgecap_captioner_free(captioner);
    edgecap_model_free(model);
}
