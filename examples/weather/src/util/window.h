#pragma once

// The last N samples of a sensor.
template <class Sample, int N> class Window {
  public:
    void add(Sample sample) { samples[count++ % N] = sample; }

    [[gnu::noinline]] Sample median() const {
        Sample sorted[N];
        for (int i = 0; i < N; i++) {
            int j = i;
            for (; j > 0 && sorted[j - 1] > samples[i]; j--) sorted[j] = sorted[j - 1];
            sorted[j] = samples[i];
        }
        return sorted[N / 2];
    }

  private:
    Sample samples[N];
    unsigned count;
};
