package catalog_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/formatstest"
)

// file is one to read. beside has the other files of its folder.
type file struct {
	name, content string
	format        string
	options       formats.Options
	beside        map[string]string
}

func (f file) open() (*catalog.Opened, error) {
	return catalog.Open(catalog.Stored{
		Name: f.name, Size: int64(len(f.content)),
		Open: func(offset int64) (io.Reader, error) { return strings.NewReader(f.content[offset:]), nil },
		OpenOther: func(name string) (io.ReadCloser, error) {
			if content, found := f.beside[name]; found {
				return io.NopCloser(strings.NewReader(content)), nil
			}
			return nil, fs.ErrNotExist
		},
	}, f.format, f.options)
}

func (f file) each(visit func(head formats.Head, r *formats.Record)) (formats.Head, formats.Tail, error) {
	opened, err := f.open()
	if err != nil {
		return formats.Head{}, formats.Tail{}, err
	}
	defer opened.Close()
	return readAll(opened, visit)
}

func readAll(opened *catalog.Opened, visit func(formats.Head, *formats.Record)) (formats.Head, formats.Tail, error) {
	head := opened.Head()
	var buffer []byte
	for record := (formats.Record{}); ; {
		block, err := opened.Next(buffer)
		if errors.Is(err, io.EOF) {
			return head, opened.Tail(), nil
		}
		for err == nil && block.Next(&record) {
			visit(head, &record)
		}
		if err == nil {
			buffer, err = block.Data, block.Err()
		}
		if err != nil {
			return head, formats.Tail{}, err
		}
	}
}

// text gives the header and the rows, with ∅ for NULL, and then what the end of the file showed.
func (f file) text() (string, error) {
	var lines []string
	head, tail, err := f.each(func(_ formats.Head, r *formats.Record) {
		var cells []string
		for _, field := range r.Fields {
			switch {
			case field.Form >= formats.Formula:
				cells = append(cells, "unreadable")
			case len(field.Text) == 0 && !field.Quoted:
				cells = append(cells, "∅")
			default:
				cells = append(cells, string(field.Text))
			}
		}
		if r.Fault != "" {
			cells = []string{fmt.Sprint("fault ", r.Line)}
		}
		lines = append(lines, strings.Join(cells, "|"))
	})
	if tail.Trailer != "" {
		lines = append(lines, "trailer "+tail.Trailer)
	}
	for _, name := range tail.Late {
		lines = append(lines, "late "+name)
	}
	return strings.Join(head.Header, "|") + ": " + strings.Join(lines, "; "), err
}

func (f file) reads(t *testing.T, want string) {
	t.Helper()
	if got, err := f.text(); got != want || err != nil {
		t.Errorf("%s\n got %q, %v\nwant %q", f.name, got, err, want)
	}
}

func (f file) fails(t *testing.T, want string) {
	t.Helper()
	if got, err := f.text(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s gave %.200q, %v; want an error with %q", f.name, got, err, want)
	}
}

var places = map[string]string{"id": "1-6", "name": "7-12", "day": "13-22"}

// samples has the same rows in every format.
func samples(t testing.TB, count int) []file {
	var csv, fixed, lines, xml strings.Builder
	sheet, records := [][]any{{"id", "name", "day"}}, []string{}
	for id := 1; id <= count; id++ {
		fmt.Fprintf(&csv, "%d,Wuhu,2026-11-30\n", id)
		fmt.Fprintf(&fixed, "%-6dWuhu  2026-11-30\n", id)
		fmt.Fprintf(&lines, `{"id": %d, "name": "Wuhu", "day": "2026-11-30"}`+"\n", id)
		fmt.Fprintf(&xml, "<row id='%d'><name>Wuhu</name><day>2026-11-30</day></row>\n", id)
		sheet = append(sheet, []any{id, "Wuhu", time.Date(2026, 11, 30, 0, 0, 0, 0, time.UTC)})
		records = append(records, fmt.Sprintf(" %6dWuhu  20261130", id))
	}
	columns := []formatstest.Column{{Name: "id", Kind: 'N', Size: 6}, {Name: "name", Kind: 'C', Size: 6}, {Name: "day", Kind: 'D', Size: 8}}
	named := formats.Options{Names: []string{"id", "name", "day"}}
	return []file{
		{name: "a.csv", content: "id,name,day\n" + csv.String()},
		{name: "a.txt", content: fixed.String(), options: formats.Options{Fields: places}},
		{name: "a.jsonl", content: lines.String(), options: named},
		{name: "a.xml", content: "<rows>" + xml.String() + "</rows>", options: named},
		{name: "a.xlsx", content: formatstest.Workbook(t, sheet, nil)},
		{name: "a.dbf", content: formatstest.DBF(3, 0, columns, records...)},
	}
}

func packed(t testing.TB, f file) []file {
	return []file{
		{name: f.name + ".gz", content: formatstest.Gzip(t, f.content), options: f.options},
		{name: "delivery.zip", content: formatstest.Zip(t, "__MACOSX/._a", "x", "out/"+f.name, f.content), options: f.options},
	}
}

func TestEveryFormatPlainGzipAndZip(t *testing.T) {
	for _, sample := range samples(t, 2) {
		for _, f := range append(packed(t, sample), sample) {
			f.reads(t, "id|name|day: 1|Wuhu|2026-11-30; 2|Wuhu|2026-11-30")
		}
	}
}

func TestTruncatedFilesFail(t *testing.T) {
	for _, sample := range samples(t, 60) {
		cuttable := packed(t, sample)
		if sample.name != "a.csv" {
			cuttable = append(cuttable, sample)
		}
		for _, f := range cuttable {
			whole := f.content
			for _, lost := range []int{3, 7, 11} {
				f.content = whole[:len(whole)-lost]
				f.fails(t, "cut short")
			}
		}
	}
}

func TestArchives(t *testing.T) {
	two := formatstest.Zip(t, "a.csv", "a\n1\n", "b.csv", "b\n2\n")
	file{name: "a.zip", content: two}.fails(t, "from.member")
	file{name: "a.zip", content: two, options: formats.Options{Member: "b.*"}}.reads(t, "b: 2")
	file{name: "a.zip", content: formatstest.Zip(t, `..\a.csv`, "a\n1\n")}.fails(t, "leads out")
	file{name: "a.xls", content: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}.fails(t, "save it as .xlsx")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, f := range packed(t, file{name: "a.dbf", content: formatstest.DBF(3, 0, []formatstest.Column{{Name: "a", Kind: 'C', Size: 1}}) + strings.Repeat("\x00", 65<<20)}) {
		f.fails(t, "limit of 500 times")
	}
	long := strings.Repeat("x", formats.MaxRecord+64<<10)
	file{name: "a.jsonl", content: long}.fails(t, "limit of 16 MB")
	file{name: "a.xml", content: "<a><b>" + long + "</b></a>"}.fails(t, "limit of 16 MB")
	file{name: "a.xml", content: strings.Repeat("<a>", 100)}.fails(t, "limit of 64")
	var keys strings.Builder
	for i := range formats.MaxFields {
		fmt.Fprintf(&keys, `"k%d":1,`, i)
	}
	file{name: "a.jsonl", content: "{" + keys.String() + `"z":1}`}.fails(t, "limit of 16384 fields")
}

func TestFixedWidth(t *testing.T) {
	fields := map[string]string{"name": "1-4", "n": "5-6"}
	with := func(content, encoding, unit string) file {
		return file{name: "a.txt", content: content, options: formats.Options{Fields: fields, Encoding: encoding, Unit: unit}}
	}
	with("\ufeffCalls\r\n\r\nNAMEN \r\nab  12\r\n    34\r\n", "", "").reads(t, "name|n: ab|12; ∅|34")
	with("ab  12\rcd\r", "", "").reads(t, "name|n: ab|12; cd|∅")
	with("ab  1 \ncd 2 \nef  3 \n", "", "").reads(t, "name|n: ab|1; fault 2; ef|3")
	with("ab  12\ncd   34\nef  56\n", "", "").reads(t, "name|n: ab|12; fault 2; ef|56")
	with("é   12\n", "", "").reads(t, "name|n: é|12")
	with("\xd6\xd0  12\n", "gbk", "bytes").reads(t, "name|n: 中|12")
	with("\x95\x32\x82\x3612\n", "gb18030", "bytes").reads(t, "name|n: 𠀀|12")
	with("abc\xd6\xd02\n", "gbk", "bytes").reads(t, "name|n: fault 1")
	with("\xd6\xd0  12\n", "gbk", "").fails(t, "from.unit")
	with("\xd6\xd0  12\n\xce\xc4  34\n", "gbk", "").fails(t, "from.unit")
	with("ab  12\ncd  34\nef  5", "", "").fails(t, "cut short")
}

func TestJSONLines(t *testing.T) {
	file{name: "a.jsonl", content: `{"a":1.10,"b":{"c":"x\n\"}","d":[1, {"e":2}]}}` + "\r\n\n" + `{ "A" : null, "f": "" }` + "\n[1]\n{\"a\":}\n" + `{"a":1,"a":2}`}.
		reads(t, "a|b.c|b.d|f: 1.10|x\n\"}|[1, {\"e\":2}]|∅; ∅|∅|∅|; fault 4; fault 5; unreadable|∅|∅|∅")
	file{name: "a.jsonl", content: `{"a":{"b":1}}` + "\n" + `{"a":2,"new":3}` + "\n" + `{"trailer":"TRAILER rows=2"}` + "\n", options: formats.Options{Names: []string{"a"}}}.
		reads(t, `a: {"b":1}; 2; trailer {"trailer":"TRAILER rows=2"}; late new`)
	file{name: "a.json", content: `[{"a":1}]`}.fails(t, "one on each line")
}

func TestXML(t *testing.T) {
	const calls = `<?xml version="1.0" encoding="GBK"?><f xmlns="urn:x"><head><by>me</by></head><calls>` +
		`<call id="1"><to kind="fax">` + "\xd6\xd0" + `</to><at><city>A &amp; B</city></at></call>` +
		`<call id="2"><to><![CDATA[]]></to><at><city/></at></call><call id="3"><to>a</to><to>b</to></call></calls></f>`
	for _, record := range []string{"", "call", "calls/call", "/f/calls/call"} {
		file{name: "a.xml", content: calls, options: formats.Options{Record: record}}.reads(t, "id|to.kind|to|at.city: 1|fax|中|A & B; 2|∅||∅; 3|∅|unreadable|∅; late f/head.by")
	}
	file{name: "a.xml", content: calls, options: formats.Options{Record: "cal"}}.fails(t, "f/calls/call")
	file{name: "a.xml", content: "<f><a x='1'/><a/><b x='2'/><b/></f>"}.fails(t, "from.record")
	file{name: "a.xml", content: "<f><a><x>1</x></a><trailer>TRAILER rows=1</trailer></f>"}.reads(t, "x: 1; trailer TRAILER rows=1")
	file{name: "a.xml", content: `<!DOCTYPE f [<!ENTITY e "x">]><f><a>&e;</a></f>`}.fails(t, "not well formed")
	file{name: "a.xml", content: "<f><a>\xe9</a></f>"}.fails(t, "from.encoding")
}

func TestWorkbook(t *testing.T) {
	style := func(book *excelize.File, cell, code string) {
		id, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		formatstest.Must(t, errors.Join(err, book.SetCellStyle("Sheet1", cell, cell, id)))
	}
	rows := [][]any{{nil, "Sales"}, {}, {nil, "region", "value"}, {nil, "North", 46356.5}, {nil, nil, 551}, {}, {nil, "a\r<b>", 0.75}, {nil, true, 1e21}, {nil, "x", 2.5}, {nil, "x", 1, "stray"}}
	content := formatstest.Workbook(t, rows, func(book *excelize.File) {
		style(book, "C4", `[$-804]yyyy"年"m"月"d"日"`)
		style(book, "C5", "0000")
		style(book, "C7", "h:mm")
		style(book, "C9", `[Red]0.0" days"`)
		_, err := book.NewSheet("Other")
		formatstest.Must(t, errors.Join(err, book.MergeCell("Sheet1", "B1", "C1"), book.MergeCell("Sheet1", "B4", "B6"), book.SetCellStr("Other", "A1", "h"), book.SetCellInt("Other", "A2", 1)))
	})
	file{name: "a.xlsx", content: content}.reads(t, "region|value: North|2026-11-30 12:00:00; North|0551; a\r<b>|18:00:00; true|1000000000000000000000; x|2.5; fault 10")
	file{name: "a.xlsx", content: content, options: formats.Options{Sheet: "other"}}.reads(t, "h: 1")
	file{name: "a.xlsx", content: content, options: formats.Options{Sheet: "Plan"}}.fails(t, `"Other"`)
	file{name: "a.xlsx", content: formatstest.Sheet(t, `<x:sheetData><x:row><x:c t="inlineStr"><x:is><r><t>a</t></r><r><t>_x0062_&#x80;</t></r><rPh><t>no</t></rPh></x:is></x:c></x:row>`+
		`<row><c><f>0.1+0.2</f><v>0.30000000000000004</v></c></row><row><c><v>12.300000000000001</v></c></row><row><c><f>A1</f><v/></c></row>`+
		`<row><c t="str"><f>""</f><v></v></c></row><row><c t="e"><v>#N/A</v></c></row></x:sheetData>`)}.reads(t, "ab\u0080: 0.3; 12.3; unreadable; #N/A")
}

func TestDBF(t *testing.T) {
	block := func(text string, size int) string { return text + strings.Repeat("\x00", size-len(text)) }
	old := formatstest.DBF(0x83, 0x03, []formatstest.Column{{Name: "OK", Kind: 'L', Size: 1}, {Name: "DAY", Kind: 'D', Size: 8}, {Name: "NOTE", Kind: 'M', Size: 10}},
		" T20261130         1", " F", "*T")
	memo := block("", 512) + "caf\xe9\x1a\x1a"
	const want = "OK|DAY|NOTE: true|2026-11-30|café; false|∅|∅"
	file{name: "a.dbf", content: old, beside: map[string]string{"a.DBT": memo}}.reads(t, want)
	file{name: "a.zip", content: formatstest.Zip(t, "a.dbf", old, "A.DBT", memo)}.reads(t, want)
	file{name: "a.dbf", content: old}.fails(t, "no .dbt file")
	file{name: "a.dbf", content: old, beside: map[string]string{"a.dbt": memo[:514]}}.fails(t, "cut short")
	fox := formatstest.DBF(0x30, 0x7a, []formatstest.Column{
		{Name: "N", Kind: 'I', Size: 4, Flags: 2}, {Name: "PAID", Kind: 'Y', Size: 8}, {Name: "AT", Kind: 'T', Size: 8}, {Name: "NOTE", Kind: 'M', Size: 4}, {Name: "_NullFlags", Kind: '0', Size: 1},
	}, " \xff\xff\xff\xff"+block("\x39\x30", 8)+"\x8c\x3d\x25\x00\xe8\x03\x00\x00"+block("\x08", 4)+"\x00", " "+block("", 24)+"\x01")
	file{name: "a.dbf", content: fox, beside: map[string]string{"a.fpt": block("\x00\x00\x00\x09\x00\x00\x00\x40", 512) + "\x00\x00\x00\x01\x00\x00\x00\x02\xd6\xd0"}}.
		reads(t, "N|PAID|AT|NOTE: -1|1.2345|1970-01-01 00:00:01|中; ∅|0.0000|∅|∅")
}
