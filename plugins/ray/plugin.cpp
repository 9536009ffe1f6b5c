#include "plugins/ray/cluster.hpp"

TRIMTAB_CLUSTER(trimtab::ray::RayCluster, "ray", "Takes the place of the autoscaler of a Ray cluster");
