"""From a design file to resolved cells: layers, instances, the registry, the hash and locks."""
