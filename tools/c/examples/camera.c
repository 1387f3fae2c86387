/* A camera loop: NV12 frames in, a sentence for each out.
 *
 *     cc camera.c $(pkg-config --cflags --libs edgecap) -o camera
 *     ffmpeg -v error -i /dev/video0 -r 1 -s 640x480 -pix_fmt nv12 -f rawvideo - | ./camera 640 480
 *
 * On a device, the planes would be those that the driver has mapped. */
#include <edgecap.h>
#include <stdio.h>
#include <stdlib.h>

static int describe_frames(edgecap_captioner *captioner, uint32_t width, uint32_t height) {
    size_t luma = (size_t)width * height, chroma = (size_t)(width + width % 2) * ((height + 1) / 2);
    uint8_t *pixels = malloc(luma + chroma);
    if (!pixels) {
        perror("camera");
        exit(1);
    }
    edgecap_frame frame = {
        .size = sizeof frame,
        .format = EDGECAP_NV12,
        .width = width,
        .height = height,
        .planes = {pixels, pixels + luma},
        .lengths = {luma, chroma},
    };
    edgecap_error error = EDGECAP_OK;
    while (!error && fread(pixels, luma + chroma, 1, stdin) == 1) {
        edgecap_description *description;
        error = edgecap_describe_frame(captioner, &frame, NULL, &description);
        if (!error) {
            puts(description->text);
            fflush(stdout);
        }
        edgecap_description_free(description);
    }
    free(pixels);
    return error;
}

int main(int argc, char **argv) {
    if (argc != 3 || atoi(argv[1]) <= 0 || atoi(argv[2]) <= 0) {
        fputs("usage: camera WIDTH HEIGHT < frames.nv12\n", stderr);
        return 2;
    }
    edgecap_model *model = NULL;
    edgecap_captioner *captioner = NULL;
    int failed = edgecap_model_open(NULL, &model) || edgecap_captioner_new(model, NULL, &captioner) ||
                 describe_frames(captioner, (uint32_t)atoi(argv[1]), (uint32_t)atoi(argv[2]));
    if (failed) {
        fprintf(stderr, "camera: %s\n", edgecap_last_error());
    }
    edgecap_captioner_free(captioner);
    edgecap_model_free(model);
    return failed;
}
