package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/file"
)

// reading is what one file has shown.
type reading struct {
	name string
	head formats.Head
	tail formats.Tail
	// fields has the profile of each field.
	fields          []*profile
	rows, malformed int64
	// previous is the last row that was counted. It keeps only its Line and Raw.
	previous formats.Record
}

func (in *inferrer) readAll(ctx context.Context) error {
	for _, name := range in.feed.names {
		err := in.readFile(ctx, name)
		switch {
		case errors.Is(err, file.ErrEmpty) && len(in.feed.names) > 1:
			in.note("%s is empty.", in.short(name))
			in.AllowEmpty = in.AllowEmpty || in.feed.series != nil
		case errors.Is(err, errAgain):
			return err
		case err != nil:
			return cells.InFile(name, err)
		}
	}
	if len(in.readings) == 0 {
		return fmt.Errorf("every file of %s is empty", in.given.File)
	}
	return nil
}

func (in *inferrer) readFile(ctx context.Context, name string) error {
	from := in.From
	from.File = name
	source, err := file.OpenSingle(ctx, in.location, from)
	if err != nil {
		return err
	}
	defer source.Close()
	r := &reading{name: name, head: source.Head}
	in.Format, in.readings = source.Format, append(in.readings, r)
	if err := in.matchColumns(r); err != nil {
		return err
	}
	last, err := in.readRows(ctx, source, r)
	if err != nil {
		return err
	}
	r.tail = source.Tail()
	if err := in.readEnd(r, last); err != nil {
		return err
	}
	for _, p := range in.profiles {
		p.endFile(r)
	}
	return cmp.Or(in.checkAbbreviations(), in.checkHeader(r))
}

// longestFooter is how many rows at the end of a file may be found to be its footer.
const longestFooter = 10

// readRows counts the rows, but returns those at the end that may be a footer.
func (in *inferrer) readRows(ctx context.Context, source *file.Single, r *reading) (last []formats.Record, err error) {
	holdsBack := in.guessesFooter()
	var record formats.Record
	for ; ctx.Err() == nil; limitHashes(in.profiles) {
		// No buffer is reused, since the last rows point into theirs.
		block, err := source.Next(nil)
		in.Partial = err == nil && in.Rows >= in.most
		if in.Partial || errors.Is(err, io.EOF) {
			return last, nil
		}
		for err == nil && block.Next(&record) {
			if err = checkEncoding(block, &record); err != nil {
				break
			}
			if holdsBack {
				if last = append(last, record); len(last) <= longestFooter {
					record = formats.Record{}
					continue
				}
				record, last = last[0], last[1:]
			}
			err = in.count(r, &record)
		}
		if err == nil {
			err = block.Err()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

func checkEncoding(block *formats.Block, record *formats.Record) error {
	reason := block.Unreadable(record.Raw)
	for i := 0; i < len(record.Fields) && reason == ""; i++ {
		reason = block.Unreadable(record.Fields[i].Text)
	}
	if reason != "" {
		return formats.Errorf(record.Line, "the row %s", reason)
	}
	return nil
}

// count takes a record for a row.
func (in *inferrer) count(r *reading, record *formats.Record) error {
	in.Rows, r.rows = in.Rows+1, r.rows+1
	r.previous = formats.Record{Line: record.Line, Raw: record.Raw}
	if record.Fault != "" {
		in.malformed, r.malformed = in.malformed+1, r.malformed+1
		if in.malformed == 1 {
			in.firstFault = fmt.Sprintf("on %s, %s", in.place(r.name, record.Line), record.Fault)
		}
		return nil
	}
	for i, field := range record.Fields {
		if field.Form == formats.Formula {
			return formats.Errorf(record.Line, "%s %v", r.fields[i].column.Name, cells.ErrFormula)
		}
		r.fields[i].add(field, spot{r, record.Line})
	}
	return nil
}
