package delimited

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-etl/weir/shared/formats"
)

// readAll gives each row's fields, or its fault.
func readAll(source io.Reader, options formats.Options) (header []string, records [][]string, err error) {
	reader, err := NewReader(source, options)
	if err != nil {
		return nil, nil, err
	}
	for {
		block, err := reader.Next(nil)
		if errors.Is(err, io.EOF) {
			return reader.Head().Header, records, nil
		}
		if err != nil {
			return nil, nil, err
		}
		for record := (formats.Record{}); block.Next(&record); {
			if record.Fault != "" {
				records = append(records, []string{fmt.Sprintf("fault on line %d", record.Line)})
			} else {
				records = append(records, texts(record))
			}
		}
		if block.Err() != nil {
			return nil, nil, block.Err()
		}
	}
}

func texts(record formats.Record) (all []string) {
	for _, field := range record.Fields {
		all = append(all, string(field.Text))
	}
	return all
}

func TestRead(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff\"a\nb\",c\n1,2\n":                     `["a\nb" "c"] [["1" "2"]]`,
		"a,b,c\n1,\"Big\" box,7\n2,5\" nail,8":        `["a" "b" "c"] [["fault on line 2"] ["2" "5\" nail" "8"]]`,
		"a,b\r\r\n1,\"x\r\ny\"\r\r\n":                 `["a" "b"] [["1" "x\r\ny"]]`,
		"a,b\r1,\"x\ry\"\r3\r":                        `["a" "b"] [["1" "x\ry"] ["fault on line 4"]]`,
		"\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x00-N": `["a" "b"] [["1" "中"]]`,
		"name, first;age\nx;1\ny;2\n":                 `["name, first" "age"] [["x" "1"] ["y" "2"]]`,
		"a\n1\r2\n3\n":                                `["a"] [["fault on line 2"] ["3"]]`,
		"a\n1;2\n":                                    `["a"] [["1;2"]]`,
	} {
		header, records, err := readAll(iotest.OneByteReader(strings.NewReader(content)), formats.Options{})
		if got := fmt.Sprintf("%q %q", header, records); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", content, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for cause, source := range map[string]io.Reader{
		"line 3: a quote opens here":    strings.NewReader("a,b\n1,2\n3,\"4\n5,6\n"),
		"line 2: the row is longer":     strings.NewReader("a,b\n1,\"" + strings.Repeat("x\n", formats.MaxRecord)),
		"line 1: the header has more":   strings.NewReader(strings.Repeat("a,", formats.MaxFields+1) + "\n"),
		"line 1: the header holds NUL":  strings.NewReader("a\x00,\x00b\x00\n\x00"),
		"line 1: the header is not val": strings.NewReader("caf\xe9\n1\n"),
		"unexpected EOF":                io.MultiReader(strings.NewReader("a,b\n1,2\n"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		if _, _, err := readAll(source, formats.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "中", ",", `"`, "\n", " ", "§", "¦", "0123456789"}
	for _, delimiter := range ",¦" {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = delimiter
		want := make([][]string, 20_000)
		for i := range want {
			want[i] = []string{"", "x", ""}
			for range random.IntN(20) {
				want[i][random.IntN(3)] += pieces[random.IntN(len(pieces))]
			}
		}
		want[0][1] = strings.Repeat("long\n", formats.BlockSize)
		if err := writer.WriteAll(want); err != nil {
			t.Fatal(err)
		}
		_, got, err := readAll(&file, formats.Options{Delimiter: string(delimiter), Width: 3})
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("with %c: read %d rows, %v", delimiter, len(got), err)
		}
	}
}

// FuzzRead holds that cutting text into blocks, wherever a read happens to end, changes no record.
func FuzzRead(f *testing.F) {
	f.Add([]byte("a,b\r\n1, \"x\"\"\n\" ,5\" nail\n\"Big\" box,¦\"\r\"\n"), uint8(20))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		for _, options := range []formats.Options{{}, {Names: []string{"a"}}, {Guess: true}, {Width: 2, Encoding: "gbk"}} {
			header, records, _ := readAll(bytes.NewReader(data), options)
			for _, record := range records {
				if len(record) != max(len(header), options.Width) && !strings.HasPrefix(record[0], "fault") {
					t.Errorf("the row %q does not fit the header %q", record, header)
				}
			}
		}
		for _, s := range []*syntax{
			newSyntax(",", '\n', ""), newSyntax("¦", '\r', ""), newSyntax(" ", '\n', ""),
			newSyntax(",", '\n', formats.QuoteBackslash), newSyntax(",", '\n', formats.QuoteNone),
		} {
			end := s.boundary(data[:min(int(cut), len(data))])
			if whole, parts := scanAll(s, data), scanAll(s, data[:end], data[end:]); whole != parts {
				t.Errorf("cut at %d:\n%s\nwhole:\n%s", end, parts, whole)
			}
		}
	})
}

func scanAll(s *syntax, blocks ...[]byte) string {
	var out strings.Builder
	line := int64(1)
	for _, data := range blocks {
		scan := scanner{syntax: s, data: data, line: line}
		for record := (formats.Record{}); scan.scan(&record); {
			fmt.Fprintf(&out, "%d %q %s\n", record.Line, texts(record), record.Fault)
		}
		if scan.err != nil {
			return out.String() + scan.err.Error()
		}
		line += int64(bytes.Count(data, []byte{s.newline}))
	}
	return out.String()
}
