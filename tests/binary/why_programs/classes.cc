// Virtual calls, overloads and a template.
#define NOIPA __attribute__((noipa))

volatile int input;

namespace shapes {
struct Shape { virtual int area(int scale) const = 0; };
struct Square : Shape { NOIPA Square() {} int area(int scale) const override; };
NOIPA int times(int x) { return x * x; }
NOIPA int times(int x, int y) { return x * y; }
int Square::area(int scale) const { return times(scale) + 1; }
template <typename T> NOIPA T twice(T x) { return x + x; }
NOIPA int measure(const Shape &shape) { return shape.area(input) + times(2, input) + twice<int>(input); }
}

extern "C" int main() { return shapes::measure(shapes::Square()); }
