package parquet_test

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/formats/parquet"
)

// open reads by ranges, as a load does from disk or S3.
func open(content string, ranges io.ReaderAt) (formats.Reader, error) {
	return parquet.Format.Load.Open(formats.File{
		Ranges: io.NewSectionReader(ranges, 0, int64(len(content))),
		Open:   func(offset int64) (io.Reader, error) { return strings.NewReader(content[offset:]), nil },
	}, formats.Options{})
}

// lines gives up to so many rows, with | between fields and ∅ for NULL.
func lines(reader formats.Reader, most int) (all []string, err error) {
	for len(all) < most {
		block, err := reader.Next(nil)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for record := (formats.Record{}); block.Next(&record); {
			var texts []string
			for _, field := range record.Fields {
				switch {
				case !field.Quoted:
					texts = append(texts, "∅")
				case block.Unreadable(field.Text) != "":
					texts = append(texts, "unreadable")
				default:
					texts = append(texts, string(field.Text))
				}
			}
			all = append(all, strings.Join(texts, "|"))
		}
	}
	return all, nil
}

// text gives a file's types, and then its rows.
func text(content string) (string, error) {
	reader, err := open(content, strings.NewReader(content))
	if err != nil {
		return "", err
	}
	var types []string
	for _, t := range reader.Head().Types {
		types = append(types, t.String())
	}
	all, err := lines(reader, 100_000)
	return strings.Join(types, "|") + ": " + strings.Join(all, "; "), err
}

func reads(t *testing.T, content, want string) {
	t.Helper()
	if got, err := text(content); got != want || err != nil {
		t.Errorf("\n got %.500s, %v\nwant %.500s", got, err, want)
	}
}

func fails(t *testing.T, content, want string) {
	t.Helper()
	if got, err := text(content); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %.100q, %v; want an error with %q", got, err, want)
	}
}

// column makes a file of one optional column, from the Go values that the library stores it as.
func column(t testing.TB, node library.Node, values ...any) string {
	var rows []library.Row
	for _, value := range values {
		present := 1
		if value == nil {
			present = 0
		}
		rows = append(rows, library.Row{library.ValueOf(value).Level(0, present, 0)})
	}
	var file strings.Builder
	w := library.NewWriter(&file, library.NewSchema("", library.Group{"c": library.Optional(node)}))
	_, err := w.WriteRows(rows)
	formatstest.Must(t, errors.Join(err, w.Close()))
	return file.String()
}

// withFooter changes what a file says of itself.
func withFooter(t testing.TB, content string, change func(*format.FileMetaData)) string {
	end := len(content) - 8
	start := end - int(binary.LittleEndian.Uint32([]byte(content[end:])))
	var footer format.FileMetaData
	formatstest.Must(t, thrift.Unmarshal(new(thrift.CompactProtocol), []byte(content[start:end]), &footer))
	change(&footer)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	formatstest.Must(t, err)
	return content[:start] + string(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))) + parquet.Magic
}
