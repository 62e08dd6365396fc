package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/delimited"
	"github.com/weir-etl/weir/shared/formats/jsonl"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
)

// rejectsFile writes rejected rows as their file had them.
type rejectsFile struct {
	path string
	file *os.File
	out  *bufio.Writer
	// first is the first row. Its layout is the file's.
	first   jobs.Reject
	charset encoding.Encoding
	// closing is what the format needs after the last row.
	closing string
	rows    int64
	// hasFormula is set if a spreadsheet would run one of the cells.
	hasFormula bool
}

var formulaStart = regexp.MustCompile(`(^|[,;\t|])"?([=@]|[-+][^,;\t|]*[(!])`)

func exportRejects(term *terminal.Terminal, pages rejectPages, path string) error {
	f := &rejectsFile{path: path}
	err := pages(func(page []jobs.Reject) error {
		for _, row := range page {
			if err := f.add(row); err != nil {
				return err
			}
		}
		return nil
	})
	if f.file == nil {
		return err
	}
	if err = errors.Join(err, f.write(f.closing), f.out.Flush(), f.file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	term.Err.Print(screen.Plain, "Wrote %s to %s.", steps.Count(f.rows, "row"), path)
	if f.hasFormula {
		term.Err.Print(screen.Yellow,
			"A cell starts like a formula. Mend the file in a text editor, or import its columns as text.")
	}
	if f.first.Layout.Controlled {
		term.Err.Print(screen.Yellow, "The step checks control totals, so a mended file needs its own.")
	}
	return nil
}

func (f *rejectsFile) add(row jobs.Reject) error {
	if row.Hidden {
		return fmt.Errorf("the rows of %s have a hidden column, whose values Weir does not give out, so they cannot be "+
			"written as they were. Without --output, this command lists their lines: mend those in the source", row.File)
	}
	if f.file == nil {
		if err := f.create(row); err != nil {
			return err
		}
	} else if row.Layout != nil && *row.Layout != *f.first.Layout {
		return fmt.Errorf("%s and %s differ in their header or encoding, so one file cannot hold the rows of both; "+
			"pick one with --file", f.first.File, row.File)
	}
	f.rows++
	f.hasFormula = f.hasFormula || formulaStart.MatchString(row.Record)
	if row.Raw != nil {
		row.Record = string(row.Raw)
	}
	return f.write(row.Record + "\n")
}

func (f *rejectsFile) create(first jobs.Reject) (err error) {
	f.first = first
	if first.Layout == nil {
		// The rows came from a table, and each is a JSON object.
		f.first.Layout = &jobs.Layout{Format: jsonl.Format.Name}
	}
	layout := f.first.Layout
	if f.charset, err = rows.Encoding(layout.Encoding); err != nil {
		return err
	}
	format, _ := catalog.ForLoad(layout.Format, "")
	if format.Binary {
		format = delimited.CSV
	}
	if named, _ := catalog.ForLoad("", f.path); named.Binary || catalog.Unpacked(f.path) != f.path {
		return exit.Usagef("the rows are written as plain %s, so %s needs another extension", format.Name, f.path)
	}
	// The file may be the source itself, or one that has been mended.
	if f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or name a new file", f.path)
	} else if err != nil {
		return err
	}
	f.out = bufio.NewWriter(f.file)
	head := ""
	if layout.Marked {
		head = formats.ByteOrderMark
	}
	if layout.Heading != "" {
		head += layout.Heading + "\n"
	}
	f.closing = layout.Footer
	if format.Load.Enclose != nil {
		opening, closing := format.Load.Enclose(layout.Record, layout.Encoding)
		head += opening
		f.closing = closing
	}
	return f.write(head)
}

// write encodes text as the source file was. Bytes that could not be read are written as unreadable again, so that a
// row that nobody has mended is rejected again.
func (f *rejectsFile) write(text string) error {
	if !utf8.ValidString(text) {
		_, err := f.out.WriteString(text)
		return err
	}
	encoded, err := f.charset.NewEncoder().String(text)
	if err != nil {
		parts := strings.Split(text, string(utf8.RuneError))
		for i := range parts {
			if parts[i], err = f.charset.NewEncoder().String(parts[i]); err != nil {
				return fmt.Errorf("a row cannot be written in %s: %w", f.first.Layout.Encoding, err)
			}
		}
		encoded = strings.Join(parts, f.unreadable())
	}
	_, err = f.out.WriteString(encoded)
	return err
}

// unreadable gives a byte that is no character in the encoding.
func (f *rejectsFile) unreadable() string {
	for b := byte(0xff); b >= 0x80; b-- {
		if decoded, _ := f.charset.NewDecoder().Bytes([]byte{b}); string(decoded) == string(utf8.RuneError) {
			return string([]byte{b})
		}
	}
	return "\xff"
}
