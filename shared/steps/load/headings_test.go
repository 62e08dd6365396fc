package load_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// changing takes country under either of two headings, and lets a source lack active.
func changing() *loadspec.Load {
	l := step("id int", "country text", "active int")
	l.Columns[1].From, l.Columns[2].Optional = loadspec.OneOf("Country/Region", "nation"), true
	return l
}

func TestSeveralHeadingsAndOptionalColumns(t *testing.T) {
	s, l := onSQLite(t), changing()
	const all = "select id, country, active from t order by id"
	l.From.File = "in*"
	s.write("in_2.csv", "Title\n\nactive,Nation,id\n5,Peru,2\n")
	s.write("in_3.jsonl", `{"id": 3, "nation": "Fiji"}`+"\n"+`{"id": 4, "active": 7}`+"\n")
	s.load(l, "id,Country/Region\n1,Chad\n")
	s.expect(all, "1|Chad|NULL; 2|Peru|5; 3|Fiji|NULL; 4|NULL|7")

	l.From.File, l.Columns[2].Default = "in.csv", new(spec.Scalar("0"))
	s.load(l, "id,nation\n1,Chad\n")
	s.expect(all, "1|Chad|0")
	s.refuses(l, "id,nation,Country/Region\n1,a,b\n", `in.csv:1: the header has both "nation" and "Country/Region"`)
	s.refuses(l, "id,land\n1,a\n", `no column "Country/Region" or "nation"`)
	l.Columns[0].Optional, l.Columns[1].Optional = true, true
	s.refuses(l, "a,b\n1,2\n", "none of the columns")
}

func TestSeveralNamesInATable(t *testing.T) {
	onBoth(t, func(s *site) {
		s.crm = onSQLite(s.T)
		for connection, source := range map[string]*site{"dw": s, "crm": s.crm} {
			for _, optional := range []bool{true, false} {
				l := replacing(changing())
				l.From = loadspec.Source{Connection: connection, Table: "src"}
				source.exec("create table src (id int, nation varchar(9))", "insert into src values (1, 'Chad')")
				want := "1|Chad|NULL"
				l.Columns[2].Optional = optional
				if !optional {
					source.exec("alter table src add active int default 3")
					want = "1|Chad|3"
				}
				s.run(s.job(l, monday))
				s.expect("select id, country, active from t", want)
				source.exec("alter table src add land int")
				l.Columns[1].From[0] = "land"
				s.fails(s.job(l, monday), `has both "nation" and "land"`)
				source.exec("drop table src")
			}
		}
	})
}

func TestSeveralFormats(t *testing.T) {
	s, l := onSQLite(t), step("day date")
	l.Columns[0].Format, l.MaxRejects = loadspec.OneOf("DD/MM/YYYY", "MM/DD/YYYY", "YYYY-MM-DD"), "3"
	s.load(l, "day\n13/01/2026\n01/14/2026\n02/02/2026\n2026-03-04\n03/04/2026\n31/02/2026\nsoon\n")
	s.expect("select day from t order by 1", "2026-01-13; 2026-01-14; 2026-02-02; 2026-03-04")
	var reasons []string
	for _, reject := range s.rejects {
		reasons = append(reasons, reject.Reason)
	}
	want := []string{
		"reads two ways: as 2026-04-03 by the format DD/MM/YYYY, and as 2026-03-04 by MM/DD/YYYY",
		"is not a day or time that exists", "matches none of the formats DD/MM/YYYY, MM/DD/YYYY, YYYY-MM-DD",
	}
	if !reflect.DeepEqual(reasons, want) {
		t.Errorf("got %q", reasons)
	}
}

func TestOneHeadingIsStoredAsText(t *testing.T) {
	for _, stored := range []string{
		`{"name":"a","type":"date"}`, `{"name":"a","type":"date","from":"A \u0026 B","format":"DD/MM/YYYY"}`,
		`{"name":"a","type":"date","from":["A","B"],"optional":true}`,
	} {
		var column loadspec.Column
		if err := json.Unmarshal([]byte(stored), &column); err != nil {
			t.Fatal(err)
		}
		if again, _ := json.Marshal(column); string(again) != stored {
			t.Errorf("%s is stored again as %s", stored, again)
		}
	}
}
