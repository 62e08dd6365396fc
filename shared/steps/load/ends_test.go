package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// withSource loads a name and an amount, from a source that has some settings.
func withSource(from loadspec.Source) *loadspec.Load {
	l := replacing(step("name text", "amount decimal(12,2)"))
	l.From = from
	if from.File == "" {
		l.From.File = "in.csv"
	}
	return l
}

const twoAmounts = "name,amount\nA,10.00\nB,5.50\n"

func (s *site) expectTwoAmounts() {
	s.Helper()
	s.expect("select count(*), cast(sum(amount) * 100 as int) from t", "2|1550")
}

func TestAHeaderOnAGivenLine(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	onThird := withSource(loadspec.Source{Header: "3"})
	if result := s.load(onThird, "name,amount\n\"A stray quote\n"+twoAmounts); len(result.Warnings) > 0 {
		t.Errorf("got the warnings %q", result.Warnings)
	}
	s.expectTwoAmounts()
	s.refuses(onThird, twoAmounts, "in.csv:3", `no column "name"`)
	s.refuses(onThird, "Title\n\n\n"+twoAmounts, "in.csv:3", "nothing on it")
	s.refuses(onThird, "Title\n", "in.csv:3", "nothing on it")
	s.load(withSource(loadspec.Source{Header: "70"}), strings.Repeat("note\n", 69)+twoAmounts)
	s.expectTwoAmounts()

	fields := map[string]spec.Scalar{"name": "1-4", "amount": "5-10"}
	s.load(withSource(loadspec.Source{Header: "2-3", Fields: fields, Footer: &loadspec.Footer{Lines: 1}}),
		"List\nWho   Owes\n       EUR\nA    10.00\nB     5.50\nSum  15.50\n")
	s.expectTwoAmounts()
}

func TestARowOfUnitsIsNamed(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	const content = "name,amount\n,EUR\nA,10.00\nB,5.50\n"
	s.refuses(step(), content, "in.csv:1", "set from.header to 1-2")
	s.refuses(withSource(loadspec.Source{}), content, "in.csv:2", "set from.header to 1-2")
	s.load(withSource(loadspec.Source{Header: "1-2"}), content)
	s.expectTwoAmounts()
	s.refuses(withSource(loadspec.Source{Header: "1-2"}), twoAmounts, "in.csv:2", "may lack a line of its header")
}

func TestAFooterIsLeftOutAndChecked(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	one := withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 1}})
	for _, footer := range []string{"Total,15.50\n", "Total,15.5", "\nSource: \"Office\n,\n", "合计,15.50\r\n", "Source,\n"} {
		s.load(one, twoAmounts+footer)
		s.expectTwoAmounts()
	}
	s.refuses(one, twoAmounts+"Total,16.50\n", "amount totals 15.50 in in.csv, but its footer says 16.50")
	s.refuses(one, twoAmounts, "in.csv:3", "may lack its footer")
	s.refuses(one, twoAmounts+"C,n/a\n", "in.csv:4", "may lack its footer")
	s.refuses(one, twoAmounts+"Total,$99.00\n", "its footer says 99.00")
	s.refuses(one, twoAmounts+"Total,\"1,500\"\n", "its footer says 1,500")
	s.refuses(withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 2}}), twoAmounts+"Total,15.50\nC,1.00\n", "in.csv:5", "reads as a row")

	unchecked := withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 1, Totals: []string{}}})
	s.load(unchecked, twoAmounts+"Total,99\n")
	s.refuses(unchecked, twoAmounts, "in.csv:3", "may lack its footer")

	s.refuses(one, twoAmounts+"Owed,99\n", "in.csv:4", "starts:")
	starting := withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 1, Starts: "Owed"}})
	s.load(starting, twoAmounts+"Owed,99\n")
	s.refuses(starting, twoAmounts, "in.csv:3", `does not start with "Owed"`)

	listed := withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 2, Totals: []string{"amount"}}})
	listed.Columns[1].Format = loadspec.OneOf("$#")
	s.load(listed, "name,amount\nA,$20.00\nB,($4.50)\n,$15.50\nMean,$7.75\n")
	s.expectTwoAmounts()
	s.refuses(listed, twoAmounts+"The end\nof all\n", "no footer with a total of amount")
	s.refuses(listed, twoAmounts+"C,1.00\nD,2.00\n", "its footer says 1.00 and 2.00")

	sheet := func(total float64) string {
		return formatstest.Workbook(t, [][]any{{"name", "amount"}, {"A", 10}, {"B", 5.5}, {}, {"Total", total}}, nil)
	}
	s.load(one, sheet(15.5))
	s.expectTwoAmounts()
	s.refuses(one, sheet(15), "its footer says 15")
}

func TestATotalIsNeverLoadedUnasked(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	plain := withSource(loadspec.Source{})
	s.refuses(plain, twoAmounts+"Total,15.50\n", "in.csv:4", "count twice", "from.footer to 1")
	s.refuses(plain, twoAmounts+"Total,15.50\nSource: Office,\n", "in.csv:4", "from.footer to 2")
	s.refuses(plain, twoAmounts+",15.50\n", "in.csv:4", "{lines: 1, totals: [amount]}")
	s.refuses(step("name text", "amount float"), twoAmounts+"Total,15.50\n", "in.csv:4", "count twice")
	filtered := withSource(loadspec.Source{})
	filtered.Filter = "name <> 'Total'"
	s.load(filtered, twoAmounts+"Total,15.50\n")
	s.expectTwoAmounts()
	s.load(plain, twoAmounts+"Total,3.00\n")
	s.expect("select count(*) from t", "3")
	s.load(withSource(loadspec.Source{Footer: &loadspec.Footer{}}), twoAmounts+"Total,15.50\n")
	s.expect("select count(*) from t", "3")
}

func TestAFooterAfterAPause(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	const count = 60_000
	for _, total := range []int{count, count + 1} {
		s.write("in.csv", "name,amount\n"+strings.Repeat("a long name,1.00\n", count)+fmt.Sprintf("Total,%d\n", total))
		job := s.job(withSource(loadspec.Source{Footer: &loadspec.Footer{Lines: 1}}), monday)
		job.PauseAt = time.Now()
		if total == count {
			if result, pauses := s.runToEnd(job); pauses == 0 || result.Rows.Loaded != count {
				t.Errorf("loaded %d rows, with %d pauses", result.Rows.Loaded, pauses)
			}
			continue
		}
		job.Checkpoint, job.PauseAt = s.run(job).Checkpoint, time.Time{}
		s.fails(job, "its footer says 60001")
	}
}

func TestWaysOfQuoting(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	quoting := func(quote string) *loadspec.Load {
		l := replacing(step("id int", "note text"))
		l.From.Quote = quote
		return l
	}
	const stray, escaped = "id\tnote\n1\t\"Open\n2\tSingle 12\"\n3\tPlain\n", "id,note\n1,\"say \\\"hi\\\",\n\\\\\"\n"
	s.refuses(quoting(""), stray, "in.csv:2", "from.quote to none")
	s.load(quoting(formats.QuoteNone), stray)
	s.expect("select note from t order by id", `"Open; Single 12"; Plain`)
	s.load(quoting(formats.QuoteDouble), stray)
	s.expect("select note from t order by id", "Open\n2\tSingle 12; Plain")
	s.load(quoting(""), "id,note\n1,\"High Street\nLondon, UK\"\n")
	s.refuses(quoting(""), escaped, "in.csv:2", "from.quote to backslash")
	s.load(quoting(formats.QuoteBackslash), escaped)
	s.expect("select note from t", "say \"hi\",\n\\")
}

func TestEitherOfARepeatedHeading(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	const content = "cur,fee,cur,cur_2\nEUR,1,USD,GBP\n"
	s.load(step(), content)
	s.expect("select cur, cur_3, cur_2 from t", "EUR|USD|GBP")
	second := replacing(step("cur text"))
	second.Columns[0].From = loadspec.OneOf("cur_3")
	s.load(second, content)
	s.expect("select cur from t", "USD")
}

func TestAnEmptyFirstSheetNamesTheOther(t *testing.T) {
	t.Parallel()
	onSQLite(t).refuses(step(), formatstest.Workbook(t, nil, func(book *excelize.File) {
		_, err := book.NewSheet("Data")
		formatstest.Must(t, err)
		formatstest.Must(t, book.SetSheetCol("Data", "A1", &[]any{"id", 7}))
	}), `"Data" is not`, "from.sheet")
}

func TestAnAmountIsOfferedItsFormat(t *testing.T) {
	t.Parallel()
	onSQLite(t).refuses(withSource(loadspec.Source{}), "name,amount\nA,$5.00\n", `the format "$#"`)
}
