"""Reads /metrics with Prometheus' own parser: metrics.py URL TOKEN."""

import sys
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

url, token = sys.argv[1:]
request = urllib.request.Request(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"})
with urllib.request.urlopen(request) as response:
    families = {family.name: family for family in text_string_to_metric_families(response.read().decode())}

assert all(family.type in ("counter", "gauge") and family.documentation and family.samples for family in families.values())
calls = {(sample.labels["tool"], sample.labels["outcome"]): sample.value for sample in families["tollgate_calls"].samples}
assert calls["file_read", "ok"] == 1, calls
