package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// sourceFlags stand for the keys of a load's from, where there is no weir.yaml in which to set them.
type sourceFlags struct {
	loadspec.Source
	fields map[string]string
	footer int
	// command knows which flags were given.
	command *cobra.Command
}

func (f *sourceFlags) addTo(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.StringVar(&f.Format, "format", "", "the file's `FORMAT`: "+strings.Join(catalog.Names(), ", ")+
		" (default: from its extension)")
	flags.StringVar(&f.Encoding, "encoding", "", "the file's `ENCODING` (default: utf-8)")
	flags.StringVar(&f.Delimiter, "delimiter", "", "the `CHARACTER` between fields (default: the one in the header)")
	flags.StringVar(&f.Quote, "quote", "", "the `WAY` to write a quote inside quotes: double, backslash or none")
	flags.StringVar((*string)(&f.Header), "header", "", "the header's `LINE`, or lines as in 3-4, or false for none")
	flags.IntVar(&f.footer, "footer", 0, "the `NUMBER` of last lines that are not rows (default: those that seem so)")
	flags.StringVar(&f.Decimal, "decimal", "", "the decimal `MARK`, . or ,")
	flags.StringVar(&f.Member, "member", "", "the `FILE` to read in a zip archive")
	flags.StringVar(&f.Sheet, "sheet", "", "the `NAME` of the worksheet (default: the first)")
	flags.StringVar(&f.Record, "record", "",
		"the `PATH` of the XML element that is one row (default: the one that repeats)")
	flags.StringToStringVar(&f.fields, "fields", nil, "the `PLACES` of fixed-width fields, such as id=1-8,name=9-28")
	flags.StringVar(&f.Unit, "unit", "", "the `UNIT` that those places count: characters or bytes")
}

func (f sourceFlags) check() error {
	for _, flag := range []struct {
		name, value string
		allowed     []string
	}{
		{"format", f.Format, catalog.Names()}, {"decimal", f.Decimal, []string{".", ","}},
		{"quote", f.Quote, []string{formats.QuoteDouble, formats.QuoteBackslash, formats.QuoteNone}},
		{"unit", f.Unit, []string{"characters", "bytes"}},
	} {
		if flag.value != "" && !slices.Contains(flag.allowed, flag.value) {
			return exit.Usagef("--%s is one of %q, not %q", flag.name, flag.allowed, flag.value)
		}
	}
	if err := f.Header.Check(); err != nil && f.Header != "" {
		return exit.Usagef("--%v", err)
	}
	if f.footer < 0 || f.footer > formats.MaxFooter {
		return exit.Usagef("--footer is from 0 to %d", formats.MaxFooter)
	}
	return nil
}

// keysToFlags turns the keys that an error names into the flags that stand for them here.
var keysToFlags = strings.NewReplacer("from.encoding", "--encoding", "from.delimiter", "--delimiter",
	"from.quote", "--quote", "from.header", "--header", "from.footer", "--footer", "from.member", "--member",
	"from.sheet", "--sheet", "from.record", "--record", "from.fields", "--fields", "from.unit", "--unit",
	"{id: 1-8, name: 9-28}", "id=1-8,name=9-28")

// inferFiles takes a file, a folder or a glob, or the names into which a shell has turned a glob.
func inferFiles(
	ctx context.Context, project *folder.Project, names []string, flags sourceFlags,
) (found infer.Inference, err error) {
	if err := flags.check(); err != nil {
		return found, err
	}
	dir, err := filepath.Abs(project.Dir)
	if err != nil {
		return found, err
	}
	source := flags.Source
	for i, name := range names {
		if names[i], err = locate(dir, name); err != nil {
			return found, err
		}
	}
	source.File = names[0]
	if len(names) > 1 {
		source.File = infer.PatternFor(names)
		if matches, _ := files.Find(ctx, disk.New(dir), source.File); len(matches) != len(names) {
			return found, exit.Usagef("give one file, one folder, or one glob in quotes, such as 'in/*.csv'")
		}
	}
	source.Fields = map[string]spec.Scalar{}
	for name, place := range flags.fields {
		source.Fields[name] = spec.Scalar(place)
	}
	if flags.command.Flags().Changed("footer") {
		source.Footer = &loadspec.Footer{Lines: flags.footer}
	}
	if found, err = infer.Files(ctx, disk.New(dir), source); err != nil {
		return found, errors.New(keysToFlags.Replace(err.Error()))
	}
	return found, nil
}

// locate names a file as weir.yaml should: from the project folder if it is inside that. With -C, a relative name
// may be meant from either folder.
func locate(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	matches, _ := filepath.Glob(filepath.Join(files.Escape(dir), name))
	if _, err := os.Stat(path); err != nil && len(matches) == 0 || filepath.IsAbs(name) {
		if path, err = filepath.Abs(name); err != nil {
			return "", err
		}
	}
	if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(inside) {
		return inside, nil
	}
	return path, nil
}
