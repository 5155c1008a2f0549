"""Large matrix products in 8 bits, for x86 CPUs that have nothing faster than fp32."""
