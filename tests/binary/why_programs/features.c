/* One of each way in which C keeps a symbol. */
#define APART __attribute__((noipa))

volatile int sink;
int seed = 7;

APART int leaf(int x) { return x * seed + 3; }
APART int tail(int x) { return leaf(x + 1); }
APART int shared(int x) { return x ^ sink; }
int shared_alias(int) __attribute__((alias("shared")));

const short curve[40] = {1, 2, 3, 5, 8, 13};
char scratch[300];
APART int only_for_heavy(int x) { return curve[x] + scratch[x]++; }
APART int heavy(int x) { return only_for_heavy(x) + shared(x); }

APART int on_open(int x) { return x + 11; }
APART int on_close(int x) { return x - 12; }
struct command { const char *name; int (*run)(int); int flags; };
const struct command commands[] = {{"open", on_open, 1}, {"close", on_close, 2}};
APART int dispatch(int x) { return commands[x].run(x) + commands[x].name[0]; }

APART int callback(int x) { return x << 3; }
APART int apply(int (*function)(int)) { return function(sink) + 1; }

static int first_count, second_count, third_count[8];
APART void count_first(void) { first_count++; }
APART int count_second(void) { return second_count++; }
APART int *counts(void) { return third_count; }

int samples[16] = {1}, neighbour[16] = {2};
APART int sum(void) {
  int total = 0;
  for (volatile int *each = samples; each != samples + 16; each++) total += *each;
  return total;
}
APART int peek(int x) { return neighbour[x]; }

APART int in_case(int x) { return x * 5; }
APART int choose(int x) {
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

APART int ping(int x);
APART int pong(int x) { return x ? ping(x - 1) + 1 : 0; }
APART int ping(int x) { return x ? pong(x - 1) + 2 : 0; }

APART void warm_up(void) { sink = 2; }
__attribute__((constructor)) void early(void) { warm_up(); sink++; }

int main(void) {
  count_first();
  return tail(sink) + heavy(sink) + shared(1) + dispatch(sink) + apply(callback) + count_second() +
         counts()[sink] + sum() + peek(sink) + choose(sink) + ping(sink);
}
