"""Records the artifacts of the project in shop, trimmed, for each case that the tests play back.

It needs dbt-postgres, and an empty database named shop on 127.0.0.1, at the port in PGPORT.
"""
import json
import os
import pathlib
import subprocess
import tempfile

CASES = {
    "passed": ["build"],
    "failed": ["build", "--vars", "{second_id: 1, second_status: lost}"],
    "eased": ["build", "--vars", "{second_id: 1}", "--exclude", "unique_orders_id"],
    "unit": ["build", "--vars", "{rate: 2}"],
    "broken_model": ["build", "--vars", "{second_amount: nothing}"],
    "broken_test": ["build", "--vars", "{refunded: nothing < 0}"],
    "none": ["build", "--select", "nothing"],
    "compiled": ["compile"],
}
METADATA = ["dbt_schema_version", "dbt_version", "invocation_id"]
RESULT = ["unique_id", "status", "message", "failures", "compiled_code"]
NODE = ["name", "model", "given", "expect", "config"]
CONFIG = ["severity", "error_if", "fail_calc", "limit"]


def pick(whole, keys):
    return {key: pick(whole[key], CONFIG) if key == "config" else whole[key] for key in keys if key in whole}


here = pathlib.Path(__file__).parent
for case, arguments in CASES.items():
    with tempfile.TemporaryDirectory() as target:
        env = dict(os.environ, DBT_TARGET_PATH=target, DBT_LOG_PATH=target, DBT_USE_COLORS="false", DO_NOT_TRACK="1")
        code = subprocess.run(["dbt", "--quiet", *arguments], cwd=here / "shop", env=env).returncode
        run, manifest = (json.loads(pathlib.Path(target, name).read_text().replace(target, "target"))
                         for name in ["run_results.json", "manifest.json"])
    files = {
        "run_results.json": {
            "metadata": pick(run["metadata"], METADATA), "results": [pick(one, RESULT) for one in run["results"]],
        },
        "manifest.json": {
            "metadata": pick(manifest["metadata"], METADATA),
            **{part: {key: pick(node, NODE) for key, node in manifest[part].items()} for part in ["nodes", "unit_tests"]},
        },
        "code": code,
    }
    (here / case).mkdir(exist_ok=True)
    for name, content in files.items():
        (here / case / name).write_text(json.dumps(content) + "\n")
