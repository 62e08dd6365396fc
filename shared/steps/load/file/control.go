package file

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

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
)

// maxSideFile is the most bytes that a side file may have.
const maxSideFile = 4 << 20

// mismatch gathers the differences between the sender's totals and the files.
type mismatch publish.Mismatch

func (m *mismatch) add(format string, args ...any) {
	if len(*m) < convert.MaxWarnings {
		*m = append(*m, fmt.Sprintf(format, args...))
	}
}

// verifier checks files against what their sender states in a trailer or a side file.
type verifier struct {
	site    steps.Site
	macros  calendar.Macros
	from    loadspec.Source
	reader  *reader
	mapping *convert.Mapping
	// pattern is from.file, and corrected the file that a rerun was given, if any.
	pattern, corrected string
	// layout is that of from.control, if it has one.
	layout *control.Layout
	// filters is set if the step leaves rows out by their values, as it may a total.
	filters bool
	// sumDiffers is set once a sum is not what the sender states.
	sumDiffers bool
}

// vouched tells whether the sender may state a column's sum.
func (v *verifier) vouched(column loadspec.Column) bool {
	return v.layout == nil || slices.ContainsFunc(v.layout.Sums(), func(name string) bool {
		return formats.LooseKey(name) == formats.LooseKey(column.Name) || cells.HasHeading(column.From, name)
	})
}

// check compares what the sender states with the files, once they have all been read.
func (v *verifier) check(ctx context.Context) error {
	var found mismatch
	for at := range v.reader.Files {
		if err := v.checkTrailer(ctx, at, &found); err != nil {
			return err
		}
		if err := v.checkFooter(ctx, at, &found); err != nil {
			return err
		}
	}
	if c := v.from.Control; c != nil && c.File != "" {
		side, err := v.macros.Path(c.File)
		if err != nil {
			return fmt.Errorf("control.file: %w", err)
		}
		var all []int
		for at := range v.reader.Files {
			all = append(all, at)
		}
		perSideFile := len(all)
		if strings.Contains(side, "*") {
			perSideFile = 1
		}
		for covered := range slices.Chunk(all, perSideFile) {
			if err := v.checkSideFile(ctx, side, covered, &found); err != nil {
				return err
			}
		}
	}
	if found != nil {
		return publish.Mismatch(found)
	}
	return nil
}

func (v *verifier) checkTrailer(ctx context.Context, at int, found *mismatch) error {
	count := v.reader.Counts[at]
	expected := v.from.Control != nil && v.from.Control.Trailer
	stated, ok := control.ParseTrailer(count.Trailer)
	form := "such as an export writes (for another form, set control.layout)"
	if expected && v.layout != nil {
		all := v.layout.Read(count.Trailer, count.Above+1)
		ok, form = len(all) == 1, "of the form "+v.from.Control.Layout
		if ok {
			stated = all[0]
		}
	} else if v.from.Control == nil || v.layout != nil {
		// The fields were not summed.
		stated.Sums = nil
	}
	if ok {
		return v.compare(ctx, "its trailer", stated, []int{at}, found)
	}
	if expected {
		found.add("%s may be cut short: after %s, it does not end with a trailer %s",
			v.reader.Files[at].File, steps.Count(count.Rows, "row"), form)
	}
	return nil
}

func (v *verifier) checkSideFile(ctx context.Context, side string, covered []int, found *mismatch) error {
	first := v.reader.Files[covered[0]].File
	if len(covered) > 1 && v.corrected != "" {
		first = v.corrected
	}
	side, text, err := v.readSideFile(ctx, side, first)
	if errors.Is(err, fs.ErrNotExist) {
		found.add("%s, which should hold the totals of %s, is missing", side, first)
		return nil
	} else if err != nil {
		return cells.InFile(side, err)
	}
	entries, err := v.entriesOf(text, covered)
	if err != nil {
		found.add("%s: %v", side, err)
		return nil
	}
	// A corrected file stands for the only one listed, whatever its name.
	alone := first == v.corrected && len(covered) == 1
	if len(entries) == 1 && (entries[0].File == "" && v.layout != nil || alone) {
		return v.compare(ctx, side, entries[0], covered, found)
	}
	listed := map[int]bool{}
	for _, stated := range entries {
		// md5sum marks a binary file with a star.
		name := baseName(strings.TrimPrefix(stated.File, "*"))
		ours, _ := path.Match(baseName(v.pattern), name)
		i := slices.IndexFunc(covered, func(at int) bool { return baseName(v.reader.Files[at].File) == name })
		if i >= 0 {
			listed[i] = true
			if err := v.compare(ctx, side, stated, covered[i:i+1], found); err != nil {
				return err
			}
		} else if v.from.Pick == "" && !alone && (ours || v.layout == nil) {
			found.add("%s lists %s, which is not among the files read", side, name)
		}
	}
	for i, at := range covered {
		if !listed[i] {
			found.add("%s does not list %s", side, v.reader.Files[at].File)
		}
	}
	return nil
}

func (v *verifier) entriesOf(text []byte, covered []int) ([]control.Totals, error) {
	if v.layout == nil {
		manifest, err := control.ParseManifest(text)
		return manifest.Files, err
	}
	entries := v.layout.Read(string(text), v.reader.Counts[covered[0]].Above)
	if len(entries) == 0 || len(entries) > 1 && !v.layout.Has("file") {
		return nil, fmt.Errorf("%d lines have the form %s, where one should", len(entries), v.from.Control.Layout)
	}
	return entries, nil
}

// readSideFile looks beside a corrected file first, since its totals may be corrected too.
func (v *verifier) readSideFile(ctx context.Context, side, data string) (name string, text []byte, err error) {
	read := func(location files.Location, names []string) bool {
		for _, name = range names {
			text, err = v.readText(ctx, location, name)
			if !errors.Is(err, fs.ErrNotExist) {
				return true
			}
		}
		return false
	}
	if data == v.corrected && read(v.reader.location,
		sideNames(strings.TrimSuffix(data, baseName(data))+baseName(side), data)) {
		return name, text, err
	}
	location, err := v.site.Location(ctx, v.from.Connection)
	if err != nil {
		return side, nil, err
	}
	read(location, sideNames(side, data))
	return name, text, err
}

func (v *verifier) readText(ctx context.Context, location files.Location, name string) ([]byte, error) {
	body, _, err := location.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	encoding := ""
	if v.layout != nil {
		encoding = v.from.Encoding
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
func (v *verifier) compare(
	ctx context.Context, sender string, stated control.Totals, covered []int, found *mismatch,
) error {
	file := v.reader.Files[covered[0]]
	var held fileCount
	var size int64
	for _, at := range covered {
		count := v.reader.Counts[at]
		held.Rows += count.Rows
		held.Blank = held.Blank + count.Blank + count.Skipped
		size += v.reader.Files[at].Size
		for heading, sum := range count.Sums {
			held.sum(heading).AddSum(sum)
		}
	}
	if len(covered) > 1 {
		file.File = v.pattern
		if stated.SHA256+stated.MD5 != "" {
			return fmt.Errorf("%s gives one checksum for %d files; add {file} to control.layout, "+
				"or put a * in control.file", sender, len(covered))
		}
	}
	switch stated.Rows {
	case control.Unstated, held.Rows:
	case held.Rows + held.Blank:
		v.reader.Warnings.Add("%s: %s counts %s with nothing in any field, which a load skips",
			file.File, sender, steps.Count(held.Blank, "row"))
	default:
		found.add("%s has %s, but %s says %d", file.File, steps.Count(held.Rows, "row"), sender, stated.Rows)
	}
	for _, name := range slices.Sorted(maps.Keys(stated.Sums)) {
		heading := v.headingOfSum(name, slices.Sorted(maps.Keys(held.Sums)))
		said, scale, err := v.statedSum(stated.Sums[name])
		switch {
		case err != nil:
			found.add("%s: the sum of %s in %s %v", file.File, name, sender, err)
		case heading == "" && held.Rows > 0:
			found.add("%s has no column %s, which %s says totals %s", file.File, name, sender, said)
		case held.sum(heading).Text(scale) != said:
			v.sumDiffers = true
			found.add("%s totals %s in %s, but %s says %s",
				name, held.sum(heading).Text(scale), file.File, sender, said)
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
	digest, err := v.md5Of(ctx, file.File, file.Stamp)
	if err == nil && !strings.EqualFold(stated.MD5, digest) {
		found.add("%s has the MD5 %s, but %s says %s", file.File, digest, sender, stated.MD5)
	}
	return err
}

func (v *verifier) statedSum(text string) (plain string, scale int, err error) {
	notation := rows.Notation{Decimal: '.'}
	if v.layout != nil {
		notation = cells.Notation(v.from, v.reader.head)
	}
	parser, _ := rows.NewParser(rows.Type{Kind: rows.Decimal}, notation)
	var value rows.Value
	if err := parser.Parse([]byte(text), &value); err != nil {
		return "", 0, err
	}
	var sum rows.Sum
	sum.Add(&value)
	return sum.Text(int(value.Scale)), int(value.Scale), nil
}

// md5Of reads a file again, which spares the loads that need no MD5.
func (v *verifier) md5Of(ctx context.Context, name, stamp string) (string, error) {
	body, err := v.reader.location.Reopen(ctx, name, stamp, 0)
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := md5.New()
	_, err = io.Copy(hash, body)
	return hex.EncodeToString(hash.Sum(nil)), err
}
