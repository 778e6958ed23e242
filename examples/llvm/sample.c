// Input for the plug-in. It must print the same with and without the pass.
#include <stdio.h>

int ab_ac(int a, int b, int c) { return a * b + a * c; }
int ab_ca(int a, int b, int c) { return a * b + c * a; }
int ba_ac(int a, int b, int c) { return b * a + a * c; }
int ba_ca(int a, int b, int c) { return b * a + c * a; }

double strict(double a, double b, double c) { return a * b + a * c; }

double relaxed(double a, double b, double c) {
#pragma clang fp reassociate(on)
  return b * a + c * a;
}

// The first product is needed twice, so factoring would save nothing.
int needed_twice(int a, int b, int c) {
  const int product = a * b;
  return (product + a * c) ^ product;
}

unsigned loop(unsigned steps, unsigned b, unsigned c) {
  unsigned x = 1;
  for (unsigned i = 0; i < steps; ++i) x = i % 3 == 0 ? b * x + x * c : ((i + x) - i) * 2 + 1;
  return x;
}

// Only the rules in bits.rules apply here.
int bits(int a, int b) { return b ^ (b ^ (a | (b & a))); }

int main(void) {
  for (int a = -3; a <= 3; ++a) {
    for (int b = -7; b <= 7; b += 2) {
      const int c = a * a - 3 * b;
      printf("%d %d %d %d %d ", ab_ac(a, b, c), ab_ca(a, b, c), ba_ac(a, b, c), ba_ca(a, b, c), needed_twice(a, b, c));
      printf("%a %.2f ", strict(a / 7.0, b / 3.0, c / 11.0), relaxed(a + 0.5, b, c) + 1000);
      printf("%u %d\n", loop((unsigned)(b + 20), (unsigned)a, (unsigned)c), bits(a, b));
    }
  }
  // b + c overflows here although the products do not, so a factored sum with `nsw` would be poison.
  printf("%d\n", ab_ac(0, 2147483647, 2147483647));
  return 0;
}
