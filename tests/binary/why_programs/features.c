/* One of each way in which C keeps a symbol. */
#define NOIPA __attribute__((noipa))

volatile int sink;
int seed = 7;

NOIPA int leaf(int x) { return x * seed + 3; }
NOIPA int tail(int x) { return leaf(x + 1); }
NOIPA int shared(int x) { return x ^ sink; }
int shared_alias(int) __attribute__((alias("shared")));

const short curve[40] = {1, 2, 3, 5, 8, 13};
char scratch[300];
NOIPA int only_for_heavy(int x) { return curve[x] + scratch[x]++; }
NOIPA int heavy(int x) { return only_for_heavy(x) + shared(x); }

NOIPA int on_open(int x) { return x + 11; }
NOIPA int on_close(int x) { return x - 12; }
struct command { const char *name; int (*run)(int); int flags; };
const struct command commands[] = {{"open", on_open, 1}, {"close", on_close, 2}};
NOIPA int dispatch(int x) { return commands[x].run(x) + commands[x].name[0]; }

NOIPA int callback(int x) { return x << 3; }
NOIPA int apply(int (*function)(int)) { return function(sink) + 1; }

static int first_count, second_count, third_count[8];
NOIPA void count_first(void) { first_count++; }
NOIPA int count_second(void) { return second_count++; }
NOIPA int *counts(void) { return third_count; }

int samples[16] = {1}, neighbour[16] = {2};
NOIPA int sum(void) {
  int total = 0;
  for (volatile int *each = samples; each != samples + 16; each++) total += *each;
  return total;
}
NOIPA int peek(int x) { return neighbour[x]; }

NOIPA int in_case(int x) { return x * 5; }
NOIPA int choose(int x) {
  switch (x) {
    case 0: return sink + 4;
    case 1: return leaf(3) + 1;
    case 2: sink = 9; return 2;
    case 3: return in_case(x) - 1;
    case 4: sink = 1; return sink;
    case 5: return seed * 9;
    case 6: sink = seed; return 6;
  }
  return 0;
}

NOIPA int ping(int x);
NOIPA int pong(int x) { return x ? ping(x - 1) + 1 : 0; }
NOIPA int ping(int x) { return x ? pong(x - 1) + 2 : 0; }

NOIPA void warm_up(void) { sink = 2; }
__attribute__((constructor)) void early(void) { warm_up(); sink++; }

int main(void) {
  count_first();
  return tail(sink) + heavy(sink) + shared(1) + dispatch(sink) + apply(callback) + count_second() +
         counts()[sink] + sum() + peek(sink) + choose(sink) + ping(sink);
}
