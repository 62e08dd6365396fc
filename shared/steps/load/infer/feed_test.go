package infer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// inferFolder writes files, from their names and contents, into the folder in.
func inferFolder(t *testing.T, given string, contents map[string]string) (infer.Inference, error) {
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, "in", name)
		formatstest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		formatstest.Must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return infer.Files(t.Context(), disk.New(dir), loadspec.Source{File: given})
}

func TestDatesInNames(t *testing.T) {
	for names, want := range map[string]string{
		"03-22-2020.csv 03-23-2020.csv":                                                 "{{begin:MM-DD-YYYY}}.csv day 2020-03-22 2020-03-23",
		"01-02-2020.csv 02-02-2020.csv 03-02-2020.csv":                                  "{{begin:DD-MM-YYYY}}.csv day 2020-02-01 2020-02-03 two ways",
		"store12_20200101.csv README.md notes.txt":                                      "store12_{{date}}.csv day 2020-01-01 2020-01-01 notes.txt",
		"a_20200101031502.csv a_20200102041107.csv":                                     "a_{{date}}*.csv day 2020-01-01 2020-01-02",
		"9.1.2020.csv 10.1.2020.csv 11.1.2020.csv 13.1.2020.csv":                        "{{begin:D.M.YYYY}}.csv day 2020-01-09 2020-01-13 [[2020-01-12 2020-01-12]]",
		"cm31DEC2019bhav.csv cm01JAN2020bhav.csv":                                       "cm{{begin:DDMONYYYY|upper}}bhav.csv day 2019-12-31 2020-01-01",
		"2020/01/31/x.csv 2020/02/01/x.csv":                                             "{{begin:YYYY/MM/DD}}/x.csv day 2020-01-31 2020-02-01",
		"y=2020/m=01/d=31/x.csv y=2020/m=02/d=01/x.csv":                                 "y={{begin:YYYY}}/m={{begin:MM}}/d={{begin:DD}}/x.csv day 2020-01-31 2020-02-01",
		"north_2020-01-01.csv south_2020-01-01.csv north_2020-01-02.csv":                "*_{{begin:YYYY-MM-DD}}.csv day 2020-01-01 2020-01-02",
		"sales-2019-12.csv sales-2020-01.csv":                                           "sales-{{begin:YYYY-MM}}.csv month 2019-12 2020-01",
		"April_2020.csv May_2020.csv":                                                   "{{begin:MONTH_YYYY}}.csv month 2020-04 2020-05",
		"2020-01-31.csv 2020-02-29.csv 2020-03-31.csv":                                  "{{begin:YYYY-MM}}-??.csv month 2020-01 2020-03",
		"births2018.csv births2019.csv":                                                 "births{{begin:YYYY}}.csv year 2018 2019",
		"200131.csv 200201.csv":                                                         "{{begin:YYMMDD}}.csv day 2020-01-31 2020-02-01 two ways",
		"20200106.csv 20200113.csv 20200120.csv":                                        "{{date}}.csv day 2020-01-06 2020-01-20 0 6 * * 2",
		"20200101.csv 20200102.csv 20200103.csv 20200103(1).csv":                        "{{date}}.csv day 2020-01-01 2020-01-03 20200103(1).csv",
		"20200101.csv 20200102.csv 20200102(1).csv":                                     "{{date}}.csv day 2020-01-01 2020-01-02 20200102(1).csv",
		"a.csv b.csv old/c.csv":                                                         "*.csv old/c.csv",
		"2020-01-01_2020-01-31.csv 2020-02-01_2020-02-29.csv 2020-03-01_2020-03-31.csv": "{{begin:YYYY-MM}}-??_????-*.csv month 2020-01 2020-03",
		"part-1.csv part-2.csv":                                                         "*.csv",
		"plan_2020_a.csv plan_2020_b.csv":                                               "*.csv",
	} {
		contents := map[string]string{}
		for name := range strings.FieldsSeq(names) {
			contents[name] = "id\n1\n"
		}
		found, err := inferFolder(t, "in", contents)
		got := strings.TrimPrefix(found.From.File, "in/")
		if s := found.Series; s != nil {
			got = strings.TrimSpace(fmt.Sprint(got, " ", s.Cycle, " ", s.First, " ", s.Last, " ", s.Cron))
			if s.Gaps != nil {
				got += fmt.Sprint(" ", s.Gaps)
			}
		}
		// What follows the series in want is a part of the notes.
		note, matches := strings.CutPrefix(want, got)
		notes := strings.Join(found.Notes, " ")
		if err != nil || !matches || (note == "") != (notes == "") || !strings.Contains(notes, strings.TrimSpace(note)) {
			t.Errorf("%s:\n got %s %q, %v\nwant %s", names, got, notes, err, want)
		}
	}
}

func TestOneDefinitionForChangingLayouts(t *testing.T) {
	found, err := inferFolder(t, "in/*.csv", map[string]string{
		"20200101.csv": "Country/Region,Seen,Latitude,amount\nPeru,1/22/2020 17:00,1.5,1\n",
		"20200102.csv": "",
		"20200103.csv": "Lat;Country_Region;seen;amountUSD\n2.5;Chad;2020-02-02T23:43:02;7\n",
	})
	formatstest.Must(t, err)
	var columns []string
	for _, c := range found.Columns {
		columns = append(columns, fmt.Sprint(c.Name, " ", c.Type, " (", c.From, ") (", c.Format, ") ", c.Optional))
	}
	want := "country_region text (Country/Region or Country_Region) () false; Seen timestamp () (MM/DD/YYYY or YYYY-MM-DD) false; " +
		"Latitude decimal(12,2) (Latitude or Lat) () false; amount int () () true; amountUSD int () () true"
	if got := strings.Join(columns, "; "); got != want || !found.AllowEmpty || found.From.Delimiter != "" {
		t.Errorf("got %s\n%+v", got, found)
	}
}

func TestFilesThatNoDefinitionSuits(t *testing.T) {
	for want, contents := range map[string]map[string]string{
		"not of one feed":         {"a.csv": "id,name,town\n1,a,b\n", "b.csv": "id,amount,day\n1,2,3\n"},
		"not end as other files":  {"a.csv": "name,n\na,1\nb,2\nTotal,3\n", "b.csv": "name,n\na,1\nb,5\n"},
		"which other files do no": {"a.csv": "name,n\n,kg\na,1\n", "b.csv": "name,n\na,1\n"},
		"seems to be a copy":      {"a.csv": "id\n1\n", "a (1).csv": "id\n1\n"},
		"no file matches":         {"README.md": "text"},
		"cannot be read":          {"a.csv": "a,b\n1,2,3\n4,5,6\n"},
	} {
		if _, err := inferFolder(t, "in", contents); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error with %q", err, want)
		}
	}
}

func TestStatedTypesOfSeveralFiles(t *testing.T) {
	type unknown struct{ Rate *string }
	type whole struct{ Rate int64 }
	type known struct{ Rate float64 }
	found, err := inferFolder(t, "in", map[string]string{
		"a.parquet": formatstest.Parquet(t, []unknown{{}}), "b.parquet": formatstest.Parquet(t, []known{{1.5}}),
		"a2.parquet": formatstest.Parquet(t, []whole{{1}}), "c.parquet": formatstest.Parquet(t, []unknown{{}}),
	})
	if err != nil || found.Columns[0].Type != "float" {
		t.Errorf("got %+v, %v", found.Columns, err)
	}
}

func TestAPatternMatchesNoFileThatTheGlobLeftOut(t *testing.T) {
	const content = "id\n1\n"
	found, err := inferFolder(t, "in/n*.csv", map[string]string{
		"north_20200109.csv": content, "nw_20200110.csv": content, "south_20200110.csv": content,
	})
	if err != nil || found.From.File != "in/n*_{{date}}.csv" {
		t.Errorf("got %s, %v", found.From.File, err)
	}
}

func TestHeadingsThatOnlyLookAlikeStayApart(t *testing.T) {
	found, err := inferFolder(t, "in", map[string]string{
		"a.csv": "a,b,c,Sales %,count\n1,1,1,5,7\n", "b.csv": "a,b,c,Sales $,country\n1,1,1,500,Peru\n",
	})
	if err != nil || len(found.Columns) != 7 {
		t.Errorf("got %+v, %v", found.Columns, err)
	}
}
