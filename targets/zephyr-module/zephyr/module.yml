name: footprint
build:
  cmake: .
