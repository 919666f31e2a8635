# What examples/aot prints when it is given a number of calls.
set(quantize_output "colours 1 7 4, mean squared error 42.67\n262144 pixels, mean squared error 3819,")
