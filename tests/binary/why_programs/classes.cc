// Virtual calls, overloads and a template.
#define APART __attribute__((noipa))

volatile int input;

namespace shapes {
struct Shape { virtual int area(int scale) const = 0; };
struct Square : Shape { APART Square() {} int area(int scale) const override; };
APART int times(int x) { return x * x; }
APART int times(int x, int y) { return x * y; }
int Square::area(int scale) const { return times(scale) + 1; }
template <typename T> APART T twice(T x) { return x + x; }
APART int measure(const Shape &shape) { return shape.area(input) + times(2, input) + twice<int>(input); }
}

extern "C" int main() { return shapes::measure(shapes::Square()); }
