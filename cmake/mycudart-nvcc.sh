#!/bin/sh
# `mycudart nvcc` as one word, for build systems.
exec "$(dirname "$(readlink -f "$0")")/mycudart" nvcc "$@"
