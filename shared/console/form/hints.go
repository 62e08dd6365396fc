package form

import (
	"cmp"
	"slices"
	"strings"
)

// What the types of the definitions do not tell. A setting that is in none of these still has a field.

// common are the settings that are shown before they have a value, by their ID or just their key.
var common = strings.Fields(`connection table description
	Project.timezone Project.four_eyes Project.alerts Project.retention
	Group.cycle Group.schedule Group.params Group.needs Task.params SharedCheck.params Param.default
	Step.layer Step.needs Check.severity SharedCheck.severity
	Source.file Source.query Load.columns Load.mode Merging.key Load.filter Load.rules Column.from Column.required Column.expr
	Audit.where Audit.review Audit.checks Audit.reports Report.rows Report.columns Report.value
	min max Metric.by Metric.change Change.vs Change.within Reconcile.within
	Call.args Notify.message Notify.subject Transfer.to Channel.on
	UpdateTarget.where UpdateRule.name UpdateRule.where Match.against MatchSide.id MatchSide.fields Pair.against Pair.normalise`)

// inherited are the exceptions, which something further out usually supplies.
var inherited = strings.Fields("Check.table Report.table UpdateRule.table")

// scripts are the settings that hold several lines; code, those that hold one long one.
var (
	scripts = strings.Fields("run query undo sql Test.rows Notify.message")
	code    = strings.Fields("where filter rules set description message pass_message webhook smtp url")
)

// references are the keys whose values name a definition, and the sections that hold those.
var references = map[string]string{"connection": "connections", "Step.task": "tasks", "Step.group": "groups", "Check.check": "checks"}

// Suggestions holds the fixed lists of values that fields offer, by the setting's ID.
var Suggestions = map[string][]string{
	"Column.type":   {"text", "int", "decimal(12,2)", "float", "bool", "date", "timestamp", "timestamptz", "bytes"},
	"Group.cycle":   {"minute", "hour", "day", "week", "month", "year"},
	"Step.layer":    {"interface", "model", "fact", "mart", "cube"},
	"Schedule.cron": {"30 2 * * *", "0 * * * *", "*/5 * * * *", "0 6 * * mon", "0 6 1 * *"},
}

// columnsOf tells, for a setting that names columns, the key of the side that has them. "" is the nearest table.
var columnsOf = map[string]string{
	"Column.from": "from", "Load.columns": "to", "Merging.key": "to", "Load.totals": "to", "Export.columns": "from",
	"Watermark.column": "from", "Pair.from": "from", "Pair.against": "against", "MatchSide.id": "", "MatchSide.fields": "", "UpdateRule.set": "",
	"Dictionary.key": "", "Dictionary.value": "", "Test.not_null": "", "Test.unique": "", "Metric.by": "",
	"AcceptedValues.column": "", "Relationships.column": "", "Range.column": "", "Report.rows": "", "Report.columns": "",
}

// wording replaces the help of settings whose comments speak of YAML, or say too little by themselves.
var wording = map[string]string{
	"UpdateRule.set":        "Each column, and its new value in SQL: trim(name), or 'unknown' in quotes. An empty value clears the column.",
	"Pair.normalise":        "Such as upper(trim(value)).",
	"Step.name":             "Letters, digits, dashes, dots and underscores.",
	"Group.cycle":           `The period that one run is for, such as day, month or "3 days".`,
	"Load.mode":             "What becomes of the rows that the table has already.",
	"Audit.review":          "Choose always to wait for a person even if every check passes.",
	"Check.severity":        "If it fails: review waits for a person, error fails the step, and warn goes on.",
	"Step.needs":            "The steps to wait for. With none ticked, it follows the step above.",
	"Step.checks":           "They audit the rows that this step writes, which are held until they pass or are approved.",
	"Load.hold":             "With No, readers see the rows at once, before any audit of the table has passed.",
	"Match.hold":            "With No, readers see the results at once, before any audit of their table has passed.",
	"Shell.reads_tables":    "Choose No if the command reads no table. It may then run while rows are held.",
	"Step.for_each":         "Copies the step for each value of a parameter. Add the parameter, and then its values.",
	"Schedule.cron":         "Minute, hour, day, month and weekday: 30 2 * * * is 02:30 each day.",
	"Group.steps":           "Each follows the one above, unless it names what it needs.",
	"Metric.value":          "An aggregate over the audited rows, such as sum(charge).",
	"Column.type":           "Such as text, int, decimal(12,2) or date.",
	"Column.from":           "The source's name, if it differs.",
	"Column.required":       "Rejects rows without it.",
	"Column.expr":           "Such as upper(trim(region)).",
	"Source.connection":     "The database, or the place that holds the file. For a file in the project's folder, leave it.",
	"Source.file":           "Such as in/orders_{{date}}.csv. A * matches many.",
	"Source.table":          "A table or view, in place of a file.",
	"Source.query":          "A select statement, in place of a file or table.",
	"Source.nulls":          "Values that stand for an empty cell, such as NA.",
	"Load.columns":          "Only these are loaded. With none listed, every column of the source is.",
	"Audit.table":           "The table to check, unless a check names its own.",
	"AcceptedValues.column": "The column to check.",
	"Relationships.column":  "The column to check.",
	"Range.column":          "The column to check.",
}

var labels = map[string]string{
	"sql": "SQL", "url": "URL", "smtp": "SMTP", "sns": "SNS", "bom": "BOM", "id": "ID", "expr": "Expression",
	"params": "Parameters", "with": "Parameters", "args": "Arguments", "env": "Variables", "timezone": "Time zone", "vs": "Against",
}

// nouns name one entry of a list, where dropping an "s" does not.
var nouns = map[string]string{
	"params": "parameter", "for_each": "parameter", "alerts": "channel", "on": "pair", "compare": "pair", "merge": "source", "to": "destination",
}

func listed(list []string, id, key string) bool {
	return slices.Contains(list, id) || slices.Contains(list, key)
}

func label(key string) string {
	if key == "" {
		return ""
	}
	return cmp.Or(labels[key], strings.ToUpper(key[:1])+strings.ReplaceAll(key[1:], "_", " "))
}

func noun(key string) string { return cmp.Or(nouns[key], strings.TrimSuffix(key, "s")) }
