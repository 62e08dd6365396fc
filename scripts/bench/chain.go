package main

import (
	"fmt"
	"strings"
)

const chainSteps = 40

const airflowChain = `from airflow.sdk import DAG, chain
from airflow.providers.standard.operators.bash import BashOperator

with DAG("chain", schedule=None):
    chain(*[BashOperator(task_id=f"step{i}", bash_command=f"echo {i} >> theirs", cwd=%q) for i in range(%d)])
`

func chain(b *bench, _ bool) error {
	work := fmt.Sprintf("A chain of %d shell steps", chainSteps)
	t := b.newTrial()
	definition := "name: bench\ngroups:\n  chain:\n    steps:\n"
	var order []string
	for i := range chainSteps {
		definition += fmt.Sprintf("      - {name: step%d, shell: echo %d >> ours}\n", i, i)
		order = append(order, fmt.Sprint(i))
	}
	t.write("weir.yaml", definition)
	t.timeWeir(work, "chain", 1)
	t.expect(strings.Join(order, "\n"), "cat", "ours")
	if b.has("airflow") {
		t.env = []string{
			"AIRFLOW_HOME=" + t.folder, "AIRFLOW__CORE__DAGS_FOLDER=" + t.folder + "/dags",
			"AIRFLOW__CORE__LOAD_EXAMPLES=false",
		}
		t.run("mkdir", "dags")
		t.write("dags/chain.py", fmt.Sprintf(airflowChain, t.folder, chainSteps))
		t.run("airflow", "db", "migrate")
		t.time(work, "airflow dags test", "airflow", "dags", "test", "chain")
		t.same([]string{"cat", "ours"}, []string{"cat", "theirs"})
	}
	return t.end()
}
