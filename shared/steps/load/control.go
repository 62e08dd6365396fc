package load

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/publish"
)

// maxSideFile is the most bytes that a side file may have.
const maxSideFile = 4 << 20

// mismatch gathers the differences between the sender's totals and the files.
type mismatch publish.Mismatch

func (m *mismatch) add(format string, args ...any) {
	if len(*m) < maxWarnings {
		*m = append(*m, fmt.Sprintf(format, args...))
	}
}

func (l *load) readControl() (err error) {
	if c := l.From.Control; c != nil && c.Layout != "" {
		l.layout, err = control.ParseLayout(c.Layout)
	}
	return err
}

// controlTotals adds to the step's totals the columns that a sender may vouch for, so that the table is checked too.
func (l *load) controlTotals(p *plan) {
	if l.From.Control == nil {
		return
	}
	exact := func(t rows.Type) bool { return t.Kind == rows.Int || t.Kind == rows.Decimal }
	step := *l.Load
	for _, c := range p.columns {
		means := func(name string) bool {
			key := formats.LooseKey(name)
			return key == formats.LooseKey(c.Name) || key == formats.LooseKey(heading(c.wanted))
		}
		listed := slices.ContainsFunc(step.Totals, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if exact(c.read.Type) && exact(c.target.Type) && !listed && (l.layout == nil || slices.ContainsFunc(l.layout.Sums(), means)) {
			step.Totals = append(slices.Clip(step.Totals), c.Name)
		}
	}
	l.Load = &step
}

// checkControl compares what the sender states with the files, once they have all been read.
func (l *load) checkControl(ctx context.Context) error {
	var found mismatch
	for at := range l.source.Files {
		if err := l.checkTrailer(ctx, at, &found); err != nil {
			return err
		}
	}
	if c := l.From.Control; c != nil && c.File != "" {
		side, err := l.job.Macros.Path(c.File)
		if err != nil {
			return fmt.Errorf("control.file: %w", err)
		}
		var all []int
		for at := range l.source.Files {
			all = append(all, at)
		}
		perSideFile := len(all)
		if strings.Contains(side, "*") {
			perSideFile = 1
		}
		for covered := range slices.Chunk(all, perSideFile) {
			if err := l.checkSideFile(ctx, side, covered, &found); err != nil {
				return err
			}
		}
	}
	if found != nil {
		return publish.Mismatch(found)
	}
	return nil
}

func (l *load) checkTrailer(ctx context.Context, at int, found *mismatch) error {
	count := l.source.Counts[at]
	expected := l.From.Control != nil && l.From.Control.Trailer
	stated, ok := control.ParseTrailer(count.Trailer)
	form := "such as an export writes (for another form, set control.layout)"
	if expected && l.layout != nil {
		all := l.layout.Read(count.Trailer, count.Above+1)
		if ok, form = len(all) == 1, "of the form "+l.From.Control.Layout; ok {
			stated = all[0]
		}
	} else if l.From.Control == nil || l.layout != nil {
		// The fields were not summed.
		stated.Sums = nil
	}
	if ok {
		return l.compare(ctx, "its trailer", stated, []int{at}, found)
	}
	if expected {
		found.add("%s may be cut short: after %s, it does not end with a trailer %s", l.source.Files[at].File, steps.Count(count.Rows, "row"), form)
	}
	return nil
}

func (l *load) checkSideFile(ctx context.Context, side string, covered []int, found *mismatch) error {
	first := l.source.Files[covered[0]].File
	if len(covered) > 1 && l.job.File != "" {
		first = l.job.File
	}
	side, text, err := l.readSideFile(ctx, side, first)
	if errors.Is(err, fs.ErrNotExist) {
		found.add("%s, which should hold the totals of %s, is missing", side, first)
		return nil
	} else if err != nil {
		return inFile(side, err)
	}
	entries, err := l.entriesOf(text, covered)
	if err != nil {
		found.add("%s: %v", side, err)
		return nil
	}
	// A corrected file stands for the only one listed, whatever its name.
	alone := first == l.job.File && len(covered) == 1
	if len(entries) == 1 && (entries[0].File == "" && l.layout != nil || alone) {
		return l.compare(ctx, side, entries[0], covered, found)
	}
	listed := map[int]bool{}
	for _, stated := range entries {
		// md5sum marks a binary file with a star.
		name := baseName(strings.TrimPrefix(stated.File, "*"))
		ours, _ := path.Match(baseName(l.pattern), name)
		if i := slices.IndexFunc(covered, func(at int) bool { return baseName(l.source.Files[at].File) == name }); i >= 0 {
			listed[i] = true
			if err := l.compare(ctx, side, stated, covered[i:i+1], found); err != nil {
				return err
			}
		} else if l.From.Pick == "" && !alone && (ours || l.layout == nil) {
			found.add("%s lists %s, which is not among the files read", side, name)
		}
	}
	for i, at := range covered {
		if !listed[i] {
			found.add("%s does not list %s", side, l.source.Files[at].File)
		}
	}
	return nil
}

func (l *load) entriesOf(text []byte, covered []int) ([]control.Totals, error) {
	if l.layout == nil {
		manifest, err := control.ParseManifest(text)
		return manifest.Files, err
	}
	entries := l.layout.Read(string(text), l.source.Counts[covered[0]].Above)
	if len(entries) == 0 || len(entries) > 1 && !l.layout.Has("file") {
		return nil, fmt.Errorf("%d lines have the form %s, where one should", len(entries), l.From.Control.Layout)
	}
	return entries, nil
}

// readSideFile looks beside a corrected file first, since its totals may be corrected too.
func (l *load) readSideFile(ctx context.Context, side, data string) (name string, text []byte, err error) {
	read := func(location files.Location, names []string) bool {
		for _, name = range names {
			if text, err = l.readText(ctx, location, name); !errors.Is(err, fs.ErrNotExist) {
				return true
			}
		}
		return false
	}
	if data == l.job.File && read(l.source.location, sideNames(strings.TrimSuffix(data, baseName(data))+baseName(side), data)) {
		return name, text, err
	}
	location, err := l.site.Location(ctx, l.From.Connection)
	if err != nil {
		return side, nil, err
	}
	read(location, sideNames(side, data))
	return name, text, err
}

func (l *load) readText(ctx context.Context, location files.Location, name string) ([]byte, error) {
	body, _, err := location.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	encoding := ""
	if l.layout != nil {
		encoding = l.From.Encoding
	}
	decoded, err := formats.Decode(body, encoding)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, maxSideFile+1))
	if len(text) > maxSideFile {
		return nil, fmt.Errorf("the side file is larger than the limit of %d MB", maxSideFile>>20)
	}
	return text, err
}

// compare checks one statement against the files that it covers.
func (l *load) compare(ctx context.Context, sender string, stated control.Totals, covered []int, found *mismatch) error {
	file := l.source.Files[covered[0]]
	var held fileCount
	var size int64
	for _, at := range covered {
		count := l.source.Counts[at]
		held.Rows, held.Blank, size = held.Rows+count.Rows, held.Blank+count.Blank+count.Skipped, size+l.source.Files[at].Size
		for heading, sum := range count.Sums {
			held.sum(heading).AddSum(sum)
		}
	}
	if len(covered) > 1 {
		file.File = l.pattern
		if stated.SHA256+stated.MD5 != "" {
			return fmt.Errorf("%s gives one checksum for %d files; add {file} to control.layout, or put a * in control.file", sender, len(covered))
		}
	}
	switch stated.Rows {
	case control.Unstated, held.Rows:
	case held.Rows + held.Blank:
		l.source.warn("%s: %s counts %s with nothing in any field, which a load skips", file.File, sender, steps.Count(held.Blank, "row"))
	default:
		found.add("%s has %s, but %s says %d", file.File, steps.Count(held.Rows, "row"), sender, stated.Rows)
	}
	for _, name := range slices.Sorted(maps.Keys(stated.Sums)) {
		heading := l.headingOfSum(name, slices.Sorted(maps.Keys(held.Sums)))
		said, scale, err := l.statedSum(stated.Sums[name])
		switch {
		case err != nil:
			found.add("%s: the sum of %s in %s %v", file.File, name, sender, err)
		case heading == "" && held.Rows > 0:
			found.add("%s has no column %s, which %s says totals %s", file.File, name, sender, said)
		case held.sum(heading).Text(scale) != said:
			l.sumDiffers = true
			found.add("%s totals %s in %s, but %s says %s", name, held.sum(heading).Text(scale), file.File, sender, said)
		}
	}
	if stated.Bytes != 0 && stated.Bytes != size {
		found.add("%s has %d bytes, but %s says %d", file.File, size, sender, stated.Bytes)
	}
	if stated.SHA256 != "" && !strings.EqualFold(stated.SHA256, file.SHA256) {
		found.add("%s has the SHA-256 %s, but %s says %s", file.File, file.SHA256, sender, stated.SHA256)
	}
	if stated.MD5 == "" {
		return nil
	}
	digest, err := l.md5Of(ctx, file.File, file.Stamp)
	if err == nil && !strings.EqualFold(stated.MD5, digest) {
		found.add("%s has the MD5 %s, but %s says %s", file.File, digest, sender, stated.MD5)
	}
	return err
}

func (l *load) statedSum(text string) (plain string, scale int, err error) {
	notation := rows.Notation{Decimal: '.'}
	if l.layout != nil {
		notation = notationOf(l.From, l.source.head)
	}
	parser, _ := rows.NewParser(rows.Type{Kind: rows.Decimal}, notation)
	var v rows.Value
	if err := parser.Parse([]byte(text), &v); err != nil {
		return "", 0, err
	}
	var sum rows.Sum
	sum.Add(&v)
	return sum.Text(int(v.Scale)), int(v.Scale), nil
}

// md5Of reads a file again, which spares the loads that need no MD5.
func (l *load) md5Of(ctx context.Context, name, stamp string) (string, error) {
	body, err := l.source.location.Reopen(ctx, name, stamp, 0)
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := md5.New()
	_, err = io.Copy(hash, body)
	return hex.EncodeToString(hash.Sum(nil)), err
}
