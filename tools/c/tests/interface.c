/* Holds the library to its header. Usage: interface PACK PHOTO */
#include <assert.h>
#include <edgecap.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static edgecap_model *model;
static edgecap_captioner *shared;
static edgecap_description *expected;
static char *photo;
static size_t photo_length;
static atomic_int was_cancelled;

static char *read_file(const char *path, size_t *length) {
    FILE *file = fopen(path, "rb");
    assert(file && !fseek(file, 0, SEEK_END));
    *length = (size_t)ftell(file);
    rewind(file);
    char *bytes = malloc(*length);
    assert(fread(bytes, 1, *length, file) == *length && !fclose(file));
    return bytes;
}

static void assert_expected(edgecap_captioner *captioner) {
    edgecap_description *found;
    assert(!edgecap_describe_image(captioner, photo, photo_length, NULL, &found));
    assert(!strcmp(found->text, expected->text) && found->confidence == expected->confidence);
    edgecap_description_free(found);
}

static void *describe_alone_and_in_turn(void *unused) {
    edgecap_captioner *own;
    assert(!edgecap_captioner_new(model, NULL, &own));
    assert_expected(own);
    assert_expected(shared);
    edgecap_captioner_free(own);
    return unused;
}

static void *describe_until_cancelled(void *unused) {
    edgecap_description *found;
    edgecap_error error;
    while (!(error = edgecap_describe_image(shared, photo, photo_length, NULL, &found))) {
        edgecap_description_free(found);
    }
    assert(error == EDGECAP_ERROR_CANCELLED && !found);
    was_cancelled = 1;
    return unused;
}

static void count_lines(int32_t level, const char *message, void *count) {
    *(int *)count += level == EDGECAP_LOG_INFO && strstr(message, "tiny runs on cpu");
}

static void assert_fails(edgecap_error found, edgecap_error code, const char *cause) {
    assert(found == code && strstr(edgecap_last_error(), cause));
}

static void check_frames(void) {
    static uint8_t pixels[64 * 48];
    edgecap_description *found;
    edgecap_frame frame = {.size = sizeof frame, .format = EDGECAP_GREY, .width = 64, .height = 48, .planes = {pixels}, .lengths = {sizeof pixels}};
    assert(!edgecap_describe_frame(shared, &frame, NULL, &found));
    assert(found->status == EDGECAP_DECLINED && !strcmp(found->reason, "dark") && !found->caption && found->confidence < 0);
    edgecap_description_free(found);

    edgecap_view view = {.size = sizeof view, .rotation = 90, .x = 48, .width = 5, .height = 5};
    assert_fails(edgecap_describe_frame(shared, &frame, &view, &found), EDGECAP_ERROR_ARGUMENT, "48×64");
    frame.strides[0] = 65;
    assert_fails(edgecap_describe_frame(shared, &frame, NULL, &found), EDGECAP_ERROR_ARGUMENT, "3072 bytes of 3119");
    frame.format = 99;
    assert_fails(edgecap_describe_frame(shared, &frame, NULL, &found), EDGECAP_ERROR_ARGUMENT, "format");
    assert_fails(edgecap_describe_frame(NULL, &frame, NULL, &found), EDGECAP_ERROR_ARGUMENT, "null");
    assert_fails(edgecap_describe_image(shared, pixels, 99, NULL, &found), EDGECAP_ERROR_IMAGE, "not a JPEG");
}

static void check_options(void) {
    edgecap_captioner *captioner;
    edgecap_description *found;
    struct { edgecap_options options; uint64_t newer; } grown = {{.size = sizeof grown, .max_pixels = 9}, 1};
    assert_fails(edgecap_captioner_new(model, &grown.options, &captioner), EDGECAP_ERROR_ARGUMENT, "lacks");
    grown.newer = 0;
    assert(!edgecap_captioner_new(model, &grown.options, &captioner));
    assert_fails(edgecap_describe_image(captioner, photo, photo_length, NULL, &found), EDGECAP_ERROR_TOO_LARGE, "limit");
    edgecap_captioner_free(captioner);

    /* An older caller's struct ends before the field that would be refused. */
    edgecap_options options = {.size = offsetof(edgecap_options, threads), .threads = 9999};
    assert(!edgecap_captioner_new(model, &options, &captioner));
    edgecap_captioner_free(captioner);
    options = (edgecap_options){.size = sizeof options, .device = "cpu", .alternatives = 2};
    assert(!edgecap_captioner_new(model, &options, &captioner));
    assert(!edgecap_describe_image(captioner, photo, photo_length, NULL, &found));
    assert(found->alternative_count == 2 && strcmp(found->alternatives[1], found->text));
    edgecap_captioner_free(captioner);
    edgecap_description_free(found);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    size_t length;
    int lines = 0;
    char *pack = read_file(argv[1], &length);
    photo = read_file(argv[2], &photo_length);
    assert_fails(edgecap_model_open(argv[2], &model), EDGECAP_ERROR_MODEL, "not an .ecap pack");
    assert_fails(edgecap_model_from_bytes(pack, length / 2, &model), EDGECAP_ERROR_MODEL, "truncated");

    edgecap_set_log(count_lines, &lines);
    assert(!edgecap_model_open(argv[1], &model) && !edgecap_captioner_new(model, NULL, &shared));
    edgecap_set_log(NULL, NULL);
    edgecap_model_free(model);
    assert(!edgecap_describe_image(shared, photo, photo_length, NULL, &expected));
    assert(expected->status == EDGECAP_DESCRIBED && !expected->reason && expected->word_count > 0);
    assert(!strcmp(expected->words[0]->word, "cat") && expected->words[0]->height > 0.4f);

    assert(!edgecap_model_from_static(pack, length, &model));
    pthread_t threads[8];
    for (int i = 0; i < 8; i++) assert(!pthread_create(&threads[i], NULL, describe_alone_and_in_turn, NULL));
    for (int i = 0; i < 8; i++) assert(!pthread_join(threads[i], NULL));

    assert(!pthread_create(threads, NULL, describe_until_cancelled, NULL));
    while (!was_cancelled) {
        edgecap_cancel(shared);
        sched_yield();
    }
    assert(!pthread_join(threads[0], NULL));
    assert_expected(shared);

    check_frames();
    check_options();
    assert(lines == 1);
    edgecap_description_free(expected);
    edgecap_captioner_free(shared);
    edgecap_model_free(model);
    free(pack);
    free(photo);
}
