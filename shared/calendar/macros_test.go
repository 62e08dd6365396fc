package calendar_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

func macros(kind, cycle, text string) calendar.Macros {
	cycles := must(calendar.New(kind, "Asia/Shanghai"))
	return calendar.Macros{
		Calendar: cycles, Cycle: must(cycles.Parse(cycle)), Run: "daily/" + cycle, Group: "daily", Step: "land", Attempt: 2,
		Layer: "fact", Version: "7", Env: "prod", Tags: map[string]string{"zone": "0551"},
		Params: map[string]calendar.Value{
			"text": {Type: "text", Text: text}, "int": must(calendar.NewValue("int", "-05")), "bool": must(calendar.NewValue("bool", "TRUE")),
			"decimal": must(calendar.NewValue("decimal", "100")), "date": must(calendar.NewValue("date", "2026-01-02")),
			"timestamp": must(calendar.NewValue("timestamp", "2026-01-02T03:04")), "forged": {Type: "int", Text: "1 or 1"},
		},
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// expect checks each template's expansion or, where want starts with "!", a part of its error.
func expect(t *testing.T, expand func(string) (string, error), cases map[string]string) {
	t.Helper()
	for template, want := range cases {
		got, err := expand(template)
		if part, fails := strings.CutPrefix(want, "!"); fails && !strings.Contains(fmt.Sprint(err), part) || !fails && got != want {
			t.Errorf("%s:\n got %q, %v\nwant %q", template, got, err, want)
		}
	}
}

func TestText(t *testing.T) {
	expect(t, macros("day", "2026-11-30", "{{cycle}}").Text, map[string]string{
		"{{cycle}} {{ previous }} {{last_year}} {{date}} {{month}} {{year}}":     "2026-11-30 2026-11-29 2025-11-30 20261130 202611 2026",
		"{{begin}}|{{end}}|{{begin_utc}}|{{end_utc}}":                            "2026-11-30|2026-12-01|2026-11-29 16:00:00|2026-11-30 16:00:00",
		"{{run}} {{group}} {{step}} {{attempt}} {{layer}} {{version}} {{env}}":   "daily/2026-11-30 daily land 2 fact 7 prod",
		"{{params.text}} {{tags.zone}}":                                          "{{cycle}} 0551",
		"{{{{1,2},{3,4}} {{{year}}} }}":                                          "{{1,2},{3,4}} {2026} }}",
		"{{begin:MM-DD-YYYY}} {{ end : D.M.YY }} {{begin_utc:YYYY/MM/DD HH:MI}}": "11-30-2026 1.12.26 2026/11/29 16:00",
		"{{begin:DDMONYY|upper}} {{begin:MONTH|lower}} {{begin:YYYYDDD}}":        "30NOV26 november 2026334",
		"{{begin:%Y}}":  "!write it with YYYY",
		"{{date:YYYY}}": "!begin and end take a format",
		"{{cylce}}":     "!did you mean {{cycle}}?",
		"{{1,2},{3,4}}": "!write {{{{",
		"{{date":        "!does not end",
		"{{check}}":     "!only in a check",
	})
	expect(t, macros("hour", "2026-11-30T23", "").Text, map[string]string{"{{begin}}|{{end}}": "2026-11-30 23:00:00|2026-12-01 00:00:00"})
}

func TestNamesAndPaths(t *testing.T) {
	expect(t, macros("day", "2026-11-30", "北").Name, map[string]string{"mart.calls_{{params.text}}_{{month}}": "mart.calls_北_202611"})
	expect(t, macros("day", "2026-11-30", "a b.c").Path, map[string]string{"in/{{params.text}}/{{date}}*.csv": "in/a b.c/20261130*.csv"})
	for _, bad := range []string{"", "other.t", `a"b`, "a b"} {
		expect(t, macros("day", "2026-11-30", bad).Name, map[string]string{"{{params.text}}": "!as part of a name"})
	}
	for _, bad := range []string{"", ".", "..", "../x", "/etc", `a\b`, "*", "a\n"} {
		expect(t, macros("day", "2026-11-30", bad).Path, map[string]string{"in/{{params.text}}": "!one name"})
	}
}

func TestSQL(t *testing.T) {
	on := func(engine string) func(string) (string, error) {
		return func(template string) (string, error) {
			return macros("day", "2026-11-30", "it's").SQL(template, engine, quote)
		}
	}
	expect(t, on(sqltext.Postgres), map[string]string{
		"'{{cycle}}', {{params.text}}, {{tags.zone}}":             "'2026-11-30', 'it''s', '0551'",
		"1-{{params.int}}, 1/{{params.decimal}}, {{params.bool}}": "1-(-5), 1/100.0, true",
		"{{params.date}}, {{params.timestamp}}":                   "date '2026-01-02', timestamp '2026-01-02 03:04:00'",
		"t_{{tags.zone}} -- it's {{params.text}}":                 "t_0551 -- it's ?",
		"t_{{params.text}}":                                       "!as part of a name",
		"like '%{{params.text}}%'":                                "!remove the quotes",
		`"{{params.text}}"`:                                       "!remove the quotes",
		"do $$ {{params.int}} $$":                                 "!dollar quotes",
		"{{params.forged}}":                                       "!not an int",
	})
	expect(t, on(sqltext.SQLite), map[string]string{"{{params.date}}": "'2026-01-02'", "[{{params.text}}]": "!remove the quotes"})
}

func TestShell(t *testing.T) {
	expect(t, macros("day", "2026-11-30", "it's").Shell, map[string]string{
		`echo "{{cycle}}" --to={{params.text}} # it's {{params.text}}`:  `echo "2026-11-30" --to='it'\''s' # it's ?`,
		`a={{tags.zone}}; echo "$(echo {{params.int}})" >{{tags.zone}}`: `a='0551'; echo "$(echo '-5')" >'0551'`,
		`echo "{{params.text}}"`:                 "!remove the quotes",
		`echo 'a {{params.text}}'`:               "!remove the quotes",
		`echo "$(echo "{{params.text}}")"`:       "!remove the quotes",
		"cat <<END\n{{params.text}}\nEND":        "!here-document",
		"cat <<{{params.text}}\nx":               "!here-document",
		"echo `echo {{params.text}}`":            "!backquotes",
		"echo $(( {{params.text}} ))":            "!arithmetic",
		"echo ${{params.text}}":                  "!variable's name",
		"echo ${a:-{{params.text}}}":             "!variable's name",
		`echo \{{params.text}}`:                  "!cannot be one word",
		"#!/usr/bin/python3\nx({{params.text}})": "!only for sh or bash",
		"if {{params.text}}":                     "!syntax error",
	})
}

func TestBadValues(t *testing.T) {
	for kind, bad := range map[string][]string{
		"int": {"", "1.0", "0x10", "9223372036854775808"}, "decimal": {"1e3", "1,5", "."}, "float": {"NaN", "1e999", "0x1p2"},
		"bool": {"maybe"}, "date": {"2026-02-30", "30/11/2026"}, "timestamp": {"2026-11-30T14:05:00Z"}, "text": {"a\x00", "\xff"}, "money": {"1"},
	} {
		for _, text := range bad {
			if value, err := calendar.NewValue(kind, text); err == nil {
				t.Errorf("%q is accepted as %+v", text, value)
			}
		}
	}
}

// FuzzTemplates checks that, wherever a value is accepted in SQL, it shows only inside strings.
func FuzzTemplates(f *testing.F) {
	for _, seed := range []string{"select {{params.text}} -- {{params.text}}", "e'\\' {{params.text}} $a$ {{{{", "echo \"$(a {{params.text}})\" <<E\n{{cycle}}\nE"} {
		f.Add(seed)
	}
	m := macros("day", "2026-11-30", "§'§\"§$$§*/§\n§]§`§")
	f.Fuzz(func(t *testing.T, template string) {
		_, _ = m.Shell(template)
		for _, engine := range []string{sqltext.Postgres, sqltext.SQLite} {
			sql, _ := m.SQL(template, engine, quote)
			for token := range sqltext.Tokens(sql, engine) {
				if strings.Contains(token.Text, "§") && token.Kind != sqltext.String && !strings.Contains(template, "§") {
					t.Fatalf("%s reads %q in %q", engine, token.Text, sql)
				}
			}
		}
	})
}
