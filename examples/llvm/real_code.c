// Real code for the plug-in: the image codecs, texture compressor and printf of Debian's libstb-dev. It puts a
// made-up picture through each, and prints a hash of every result.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_DXT_IMPLEMENTATION
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_dxt.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stb/stb_sprintf.h>

enum { width = 61, height = 47, capacity = 1 << 18 };

static unsigned char pixels[width * height * 4];
static unsigned char file[capacity];
static int file_size;

static void print_hash(const char* what, const void* bytes, int size) {
  uint32_t hash = 2166136261U;
  for (int i = 0; i < size; ++i) hash = (hash ^ ((const unsigned char*)bytes)[i]) * 16777619U;
  printf("%s: %d bytes, %08x\n", what, size, hash);
}

static void append(void* context, void* bytes, int size) {
  (void)context;
  memcpy(file + file_size, bytes, size);
  file_size += size;
}

// Decodes the file that was just written, to each number of channels, and then empties it.
static void read_back(const char* format) {
  print_hash(format, file, file_size);
  for (int channels = 1; channels <= 4; ++channels) {
    int x = 0, y = 0, stored = 0;
    stbi_us* const wide = stbi_load_16_from_memory(file, file_size, &x, &y, &stored, channels);
    if (!wide) exit(1);
    print_hash("  decoded", wide, 2 * x * y * channels);
    stbi_image_free(wide);
  }
  file_size = 0;
}

int main(void) {
  static float bright[width * height * 3];
  uint32_t noise = 1;
  for (int i = 0; i < width * height * 4; ++i) {
    noise = noise * 1664525U + 1013904223U;
    pixels[i] = i / 4 % width < 20 ? i / 4 / width * 5 : (i % 4 * 60 + i / 9 + (noise >> 27));
    bright[i % (width * height * 3)] = pixels[i] / 37.0F;
  }
  for (int channels = 1; channels <= 4; ++channels) {
    stbi_write_png_to_func(append, NULL, width, height, channels, pixels, 0);
    read_back("png");
    stbi_write_jpg_to_func(append, NULL, width, height, channels, pixels, 19 + 20 * channels);
    read_back("jpeg");
    stbi_write_bmp_to_func(append, NULL, width, height, channels, pixels);
    read_back("bmp");
    stbi_write_tga_to_func(append, NULL, width, height, channels, pixels);
    read_back("tga");
  }
  stbi_write_hdr_to_func(append, NULL, width, height, 3, bright);
  read_back("hdr");

  for (int block = 0; block < 128; ++block)
    stb_compress_dxt_block(file + 16 * block, pixels + 64 * block, 1, block % 3);
  print_hash("dxt", file, 16 * 128);

  for (int i = -40; i < 40; i += 7) {
    char line[200];
    const double real = i * i * i * 1234.56789 / (i + 41);
    stbsp_snprintf(line, sizeof line, "%+08d %#x %'lld %b %.3f %e %g %a", i, i, i * 99999999999LL, i & 255, real, real,
                   1 / real, real);
    puts(line);
  }
  return 0;
}
