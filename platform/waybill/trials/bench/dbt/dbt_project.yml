# Two of the benchmark's alternatives. The benchmark runs a copy of this folder.
name: alternatives
profile: alternatives
flags:
  send_anonymous_usage_stats: false
