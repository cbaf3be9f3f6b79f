"""How work is run: threads, worker processes and the cluster, the cache, and safe writes."""
