"""Running Tenuto as a service: TLS, probes, metrics, traces and logs."""
