// Package file is the source of a load from files. It waits for them, picks and pins them, reads them as blocks, and
// checks them against their sender's control totals.
package file

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// maxFiles keeps a result, which lists them, within one item of the store.
const maxFiles = 1000

// Source is the files of one attempt. After Prepare comes either Start or Resume, then Read, and at last Close.
type Source struct {
	site steps.Site
	job  jobs.Job
	step *loadspec.Load
	from loadspec.Source
	// db is the database that the rows go to.
	db warehouse.Database
	// pattern is from.file with its macros expanded. name is the same, unless a corrected file takes its place.
	pattern, name string

	mapping  *convert.Mapping
	reader   *reader
	verifier *verifier
	// layout and changes are set by Verify.
	layout  *jobs.SourceLayout
	changes []string
}

// New makes the source of a job. It opens no file yet.
func New(site steps.Site, job jobs.Job, target *publish.Target) (_ *Source, err error) {
	step := loadspec.Of(job.Step)
	s := &Source{site: site, job: job, step: step, from: step.From, db: target.Database()}
	s.reader = &reader{ignores: step.NewColumns == loadspec.IgnoreNew}
	if s.pattern, err = job.Macros.Path(s.from.File); err != nil {
		return nil, fmt.Errorf("from.file: %w", err)
	}
	s.name = cmp.Or(job.File, s.pattern)
	s.mapping = convert.NewMapping(job, s.name, target)
	s.verifier = &verifier{
		site: site, macros: job.Macros, from: s.from, reader: s.reader, mapping: s.mapping, pattern: s.pattern,
		corrected: job.File, filters: loadspec.Of(job.Step).Filter != "" || len(loadspec.Of(job.Step).Rules) > 0,
	}
	if c := s.from.Control; c != nil {
		s.mapping.Vouched = s.verifier.vouched
		if c.Layout != "" {
			s.verifier.layout, err = control.ParseLayout(c.Layout)
		}
	}
	return s, err
}

// Mapping gives the columns to load, which are known once Start has run.
func (s *Source) Mapping() *convert.Mapping { return s.mapping }

// Prepare settles how the files are read. table is nil if the load will create it.
func (s *Source) Prepare(ctx context.Context, table *warehouse.Table) (err error) {
	if err := s.mapping.PrepareCleansing(ctx, s.site, s.job.Log); err != nil {
		return err
	}
	if s.reader.location, err = locationOf(ctx, s.site, s.job); err != nil {
		return err
	}
	s.reader.format = s.from.Format
	s.reader.options, err = s.readerOptions(table)
	return err
}

// Start lists the files and opens the first, which names the columns unless the step does.
func (s *Source) Start(ctx context.Context, receipt *receipts.Receipt, table *warehouse.Table) error {
	if err := s.listFiles(ctx, receipt); err != nil {
		return err
	}
	return s.chooseColumns(ctx, table)
}

// list pins the files that match. earlier is what the load that is being redone read.
func (s *Source) list(ctx context.Context, earlier []jobs.Input) error {
	names, doubt, err := pickFiles(ctx, s.reader.location, s.job, earlier)
	if err != nil {
		return err
	}
	if doubt != "" {
		s.reader.Warnings.Add("%s", doubt)
	}
	if len(names) == 0 {
		return fmt.Errorf("no file matches %s: %w", s.name, fs.ErrNotExist)
	}
	if len(names) > maxFiles {
		return fmt.Errorf("%s matches %d files, and the limit for one load is %d", s.name, len(names), maxFiles)
	}
	return s.reader.pin(ctx, names...)
}

// Size is that of all the files, in bytes.
func (s *Source) Size() int64 { return sizeOf(s.reader.Files) }

// Volume is about how many bytes there are to load, which for a file that states its rows may be many times its size.
func (s *Source) Volume() int64 {
	const usualCell = 8
	return max(s.Size(), s.reader.head.Rows*int64(len(s.reader.head.Header))*usualCell)
}

// CanPause tells whether the files may have a place to pause at before their end.
func (s *Source) CanPause() bool { return s.Volume() > formats.BlockSize || len(s.reader.Files) > 1 }

// Place is where Read has paused.
func (s *Source) Place() Place { return s.reader.Place }

// Resume goes on from where an earlier invocation paused.
func (s *Source) Resume(at Place) { s.reader.resume(at) }

// Close closes the open file, if any.
func (s *Source) Close() { s.reader.close() }

// Report names the files that have been read to their end. Files leave nothing to remember in the database.
func (s *Source) Report() (jobs.Result, extracts.Memo) {
	result := jobs.Result{Source: s.name, Warnings: s.reader.Warnings, SourceLayout: s.layout}
	result.NoteLayout(s.changes...)
	if len(s.reader.Files) > 1 {
		result.Source = s.pattern
	}
	if connection := s.connectionOf(result.Source); connection != "" {
		result.Source = connection + ":" + result.Source
	}
	for _, input := range s.reader.Files[:s.reader.Done] {
		input.Connection = s.connectionOf(input.File)
		result.Inputs = append(result.Inputs, input)
	}
	return result, extracts.Memo{}
}

// connectionOf names the connection that has a file. It is empty for a corrected file on the local disk.
func (s *Source) connectionOf(name string) string {
	if name == s.job.File && filepath.IsAbs(name) {
		return ""
	}
	return s.from.Connection
}
