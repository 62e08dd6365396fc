package main

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

const (
	modelLayers, modelsInLayer = 5, 40
	modelRows                  = 1000
)

const dbtProfile = `bench:
  target: bench
  outputs:
    bench: {type: postgres, host: %q, port: %s, user: %q, password: %q, dbname: %s, schema: public, threads: 4}
`

func modelName(layer, place int) string {
	return fmt.Sprintf("layer%d_%02d", layer, place%modelsInLayer)
}

// modelSQL gives a model of the first layer the source, and any other two models of the layer before. Each has the
// columns id, region and amount. ref writes the name of a model that is read.
func modelSQL(layer, place int, ref func(model string) string) string {
	if layer == 0 {
		return fmt.Sprintf("select id, region, amount + %d as amount from source where id %% 50 <> %[1]d\n", place)
	}
	first, second := ref(modelName(layer-1, place)), ref(modelName(layer-1, place+layer))
	if place%2 == 0 {
		return fmt.Sprintf("select a.id, a.region, a.amount + coalesce(b.amount, 0) as amount\n"+
			"from %s a left join %s b on b.id = a.id\n", first, second)
	}
	return fmt.Sprintf("with totals as (select region, max(amount) as most from %s group by region)\n"+
		"select a.id, a.region, t.most - a.amount as amount from %s a join totals t on t.region = a.region\n",
		second, first)
}

// eachModel gives every model's name and SQL.
func eachModel(ref func(model string) string, visit func(name, sql string)) {
	for layer := range modelLayers {
		for place := range modelsInLayer {
			visit(modelName(layer, place), modelSQL(layer, place, ref))
		}
	}
}

func plainName(model string) string { return model }

func models(b *bench, verify bool) error {
	const count = modelLayers * modelsInLayer
	first := fmt.Sprintf("%d models with %d checks", count, 2*count)
	t := b.newTrial()
	ours, theirs := t.postgresDatabase("ours"), t.postgresDatabase("theirs")
	both := func(sql ...string) {
		t.run(psql(ours, sql...)...)
		t.run(psql(theirs, sql...)...)
	}
	both(fmt.Sprintf("create table source as select id, 'region ' || id %% 7 as region, "+
		"(id * 37 %% 1000 / 10.0)::numeric(12,2) as amount from generate_series(1, %d) id", modelRows))
	t.writeWeirModels(ours)
	withDbt := b.has("dbt")
	if withDbt {
		t.writeDbtModels(theirs)
	}
	for i, work := range []string{first, "Building them again"} {
		// The source changes, so that a build which did nothing would be found out.
		both("update source set amount = amount + 1", "vacuum analyze source")
		if withDbt {
			t.time(work, "dbt build", "dbt", "build", "--project-dir", "dbt", "--profiles-dir", "dbt")
		}
		t.timeWeir(work, "marts", i+1)
		if verify && withDbt {
			t.same(modelDigests(theirs), modelDigests(ours))
		}
	}
	return t.end()
}

func (t *trial) writeWeirModels(address string) {
	t.run("mkdir", "models")
	definition := fmt.Sprintf("name: bench\nconnections: {dw: %q}\ngroups:\n  marts:\n    steps:\n"+
		"      - name: marts\n        models:\n          connection: dw\n          files: models/*.sql\n"+
		"          settings:\n", address)
	eachModel(plainName, func(name, sql string) {
		t.write("models/"+name+".sql", sql)
		definition += fmt.Sprintf("            %s: {checks: [{not_null: [id]}, {unique: [id]}]}\n", name)
	})
	t.write("weir.yaml", definition)
}

func (t *trial) writeDbtModels(address string) {
	server, err := url.Parse(address)
	if t.err != nil || err != nil {
		t.err = cmp.Or(t.err, err)
		return
	}
	password, _ := server.User.Password()
	t.env = append(t.env, "DO_NOT_TRACK=1")
	t.run("mkdir", "-p", "dbt/models")
	t.write("dbt/dbt_project.yml", "name: bench\nprofile: bench\nmodels: {+materialized: table}\n")
	t.write("dbt/profiles.yml", fmt.Sprintf(dbtProfile, server.Hostname(), cmp.Or(server.Port(), "5432"),
		server.User.Username(), password, strings.TrimPrefix(server.Path, "/")))
	tests := "models:\n"
	eachModel(func(model string) string { return "{{ ref('" + model + "') }}" }, func(name, sql string) {
		t.write("dbt/models/"+name+".sql", sql)
		tests += fmt.Sprintf("  - {name: %s, columns: [{name: id, data_tests: [not_null, unique]}]}\n", name)
	})
	t.write("dbt/models/schema.yml", tests)
}

// modelDigests prints a line for each model. It compares amounts by value, whatever scale their column has.
func modelDigests(address string) []string {
	var queries []string
	eachModel(plainName, func(name, _ string) {
		queries = append(queries, fmt.Sprintf("select '%s', count(*), "+
			"sum(hash_record_extended(row(id::bigint, region::text, amount::numeric), 0)) from %[1]s", name))
	})
	return psql(address, queries...)
}
