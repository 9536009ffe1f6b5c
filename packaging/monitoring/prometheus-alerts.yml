# List this file under `rule_files` in Prometheus's configuration.
groups:
  - name: trimtab
    rules:
      # By what it used to serve, since the name of its scrape job is not known here.
      - alert: TrimtabDown
        expr: max_over_time(trimtab_in_charge[1d]) unless trimtab_in_charge
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Trimtab does not answer, so no worker is launched or removed.

      - alert: TrimtabLoopStuck
        expr: increase(trimtab_ticks_total[5m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Trimtab answers, but its loop has stopped.

      - alert: TrimtabClusterUnreachable
        expr: trimtab_cluster_reachable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Trimtab cannot reach the cluster, whose workers still cost money.

      - alert: TrimtabAlarm
        expr: trimtab_alarm == 1 and trimtab_cluster_reachable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Trimtab has a standing problem, which `trimtab status` names.

      - alert: TrimtabLaunchesFailing
        expr: increase(trimtab_failed_launches_total[15m]) > 0 and increase(trimtab_hosts_launched_total[15m]) == 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Launches keep failing, and none succeeds.

      - alert: TrimtabSpendingHigh
        expr: >
          trimtab_cost_per_hour > 2 * max_over_time(trimtab_cost_per_hour[7d] offset 6h)
          and max_over_time(trimtab_cost_per_hour[7d] offset 6h) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The workers cost {{ $value | humanize }} an hour, over twice the peak of the week before.

      - alert: TrimtabUnpricedWorkers
        expr: rate(trimtab_unpriced_seconds_total[10m]) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Workers of type {{ $labels.NodeType }} have no price, so the costs leave them out.

      # A connector's time is mostly the cluster's.
      - alert: TrimtabPluginSlow
        expr: rate(trimtab_time_in_plugin_seconds_sum{kind!="cluster"}[10m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} plugin {{ $labels.plugin }} is busy for over a quarter of the time.

      - alert: TrimtabMemoryHigh
        expr: process_resident_memory_bytes > 1e9 and on (job, instance) trimtab_in_charge
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Trimtab uses over 1 GB of memory.
