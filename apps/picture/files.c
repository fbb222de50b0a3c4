/* Pictures as PNG and GIF. */
#include "picture/picture.h"

#include "base/status.h"

#include <gif_lib.h>
#include <png.h>
#include <stdlib.h>

sy_status picture_write_png(FILE *file, const picture *image) {
    uint8_t palette[PICTURE_COLOURS][3];
    picture_palette(palette);
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)image->width,
                     .height = (png_uint_32)image->height,
                     .format = PNG_FORMAT_RGB_COLORMAP,
                     .colormap_entries = PICTURE_COLOURS};
    if (png_image_write_to_stdio(&png, file, false, image->pixels, 0, palette) || ferror(file))
        return SY_OK;
    return sy_fail(SY_FILE_ERROR, "cannot make a PNG: %s", png.message);
}

static int write_bytes(GifFileType *gif, const GifByteType *bytes, int count) {
    fwrite(bytes, 1, (size_t)count, gif->UserData);
    return count;
}

static bool begin_gif(GifFileType *gif, const picture *first) {
    static const GifByteType for_ever[] = {1, 0, 0};
    GifColorType palette[PICTURE_COLOURS];
    picture_palette((uint8_t(*)[3])palette);
    EGifSetGifVersion(gif, true);
    return EGifPutScreenDesc(gif, first->width, first->height, 8, PICTURE_PAPER,
                             &(ColorMapObject){PICTURE_COLOURS, 8, false, palette}) &&
           EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) &&
           EGifPutExtensionBlock(gif, 11, "NETSCAPE2.0") &&
           EGifPutExtensionBlock(gif, sizeof for_ever, for_ever) && EGifPutExtensionTrailer(gif);
}

static bool add_frame(GifFileType *gif, const picture *frame, int hundredths) {
    GifByteType control[4];
    EGifGCBToExtension(
        &(GraphicsControlBlock){DISPOSE_DO_NOT, false, hundredths, NO_TRANSPARENT_COLOR}, control);
    return EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, sizeof control, control) &&
           EGifPutImageDesc(gif, 0, 0, frame->width, frame->height, false, NULL) &&
           EGifPutLine(gif, frame->pixels, frame->width * frame->height);
}

sy_status picture_write_gif(FILE *file, int64_t frames,
                            sy_status (*draw)(void *arg, int64_t frame, picture *made), void *arg) {
    enum {
        FRAME_HUNDREDTHS = 8,
        LAST_HUNDREDTHS = 100
    };
    int error = 0;
    GifFileType *gif = EGifOpen(file, write_bytes, &error);
    if (!gif)
        return sy_fail_memory();
    sy_status status = SY_OK;
    for (int64_t i = 0; i < frames && status == SY_OK; i++) {
        picture frame = {0};
        status = draw(arg, i, &frame);
        if (status == SY_OK &&
            !((i > 0 || begin_gif(gif, &frame)) &&
              add_frame(gif, &frame, i + 1 < frames ? FRAME_HUNDREDTHS : LAST_HUNDREDTHS)))
            status = sy_fail(SY_FILE_ERROR, "cannot make a GIF: %s", GifErrorString(gif->Error));
        free(frame.pixels);
    }
    EGifCloseFile(gif, &error);
    return status;
}
