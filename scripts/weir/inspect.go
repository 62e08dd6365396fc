package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/infer"
)

type inspection struct {
	File    string            `json:"file"`
	Format  string            `json:"format"`
	Rows    int64             `json:"rows"`
	From    spec.Source       `json:"from"`
	Columns []inspectedColumn `json:"columns"`
	Notes   []string          `json:"notes"`
	// Step is the YAML that inspect prints without --json.
	Step string `json:"step"`
}

type inspectedColumn struct {
	spec.Column
	infer.Seen
}

func (a *app) inspectCommand() *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "inspect FILE | CONNECTION [TABLE]",
		Short: "Look at a data file or a database, and print a load step for it",
		Long: "Read all of a file, load nothing, and print a load step with each column's type, NULLs and samples.\n" +
			"It needs no project. The file may be compressed with gzip or zip.\n\n" +
			"Or test one of the project's connections, list its tables and their columns, and print a load step for one.",
		Example: "  weir inspect calls.csv.gz\n  weir inspect budget.xlsx --sheet Plan\n  weir inspect calls.txt --fields id=1-8,name=9-28 --encoding gbk --unit bytes\n  weir inspect billing\n  weir inspect billing orders",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 2 || a.namesConnection(args[0]) {
				return a.calling(a.inspectConnection)(command, args)
			}
			found, err := a.infer(command.Context(), args[0], flags)
			if err != nil {
				return err
			}
			step := fmt.Sprintf("# %s, read as %s\n%s\n", steps.Count(found.Rows, "row"), found.Format, loadStep(found, "", true))
			result := inspection{
				File: found.From.File, Format: found.Format, Rows: found.Rows, From: found.From, Notes: append([]string{}, found.Notes...), Step: step,
			}
			for i, column := range found.Columns {
				result.Columns = append(result.Columns, inspectedColumn{column, found.Seen[i]})
			}
			return a.show(result, func() { fmt.Fprint(a.out, step) })
		},
	}
	flags.addTo(command)
	return command
}

// sourceFlags stand for the keys of a load's from, where there is no weir.yaml in which to set them.
type sourceFlags struct {
	spec.Source
	fields map[string]string
}

func (f *sourceFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Format, "format", "", "the file's `FORMAT`: "+strings.Join(catalog.Names(), ", ")+" (default: from its extension)")
	flags.StringVar(&f.Encoding, "encoding", "", "the file's `ENCODING` (default: utf-8)")
	flags.StringVar(&f.Delimiter, "delimiter", "", "the `CHARACTER` between fields (default: the one in the header)")
	flags.StringVar(&f.Decimal, "decimal", "", "the decimal `MARK`, . or ,")
	flags.StringVar(&f.Member, "member", "", "the `FILE` to read in a zip archive")
	flags.StringVar(&f.Sheet, "sheet", "", "the `NAME` of the worksheet (default: the first)")
	flags.StringVar(&f.Record, "record", "", "the `PATH` of the XML element that is one row (default: the one that repeats)")
	flags.StringToStringVar(&f.fields, "fields", nil, "the `PLACES` of fixed-width fields, such as id=1-8,name=9-28")
	flags.StringVar(&f.Unit, "unit", "", "the `UNIT` that those places count: characters or bytes")
}

func (f sourceFlags) check() error {
	for _, flag := range []struct {
		name, value string
		allowed     []string
	}{{"format", f.Format, catalog.Names()}, {"decimal", f.Decimal, []string{".", ","}}, {"unit", f.Unit, []string{"characters", "bytes"}}} {
		if flag.value != "" && !slices.Contains(flag.allowed, flag.value) {
			return usagef("--%s is one of %q, not %q", flag.name, flag.allowed, flag.value)
		}
	}
	return nil
}

var keysToFlags = strings.NewReplacer("from.encoding", "--encoding", "from.delimiter", "--delimiter", "from.member", "--member",
	"from.sheet", "--sheet", "from.record", "--record", "from.fields", "--fields", "from.unit", "--unit", "{id: 1-8, name: 9-28}", "id=1-8,name=9-28")

func (a *app) infer(ctx context.Context, file string, flags sourceFlags) (found infer.Inference, err error) {
	if err := flags.check(); err != nil {
		return found, err
	}
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return found, err
	}
	source := flags.Source
	if source.File, err = locate(dir, file); err != nil {
		return found, err
	}
	source.Fields = map[string]spec.Scalar{}
	for name, place := range flags.fields {
		source.Fields[name] = spec.Scalar(place)
	}
	if found, err = infer.File(ctx, disk.New(dir), source); err != nil {
		return found, errors.New(keysToFlags.Replace(err.Error()))
	}
	return found, nil
}
