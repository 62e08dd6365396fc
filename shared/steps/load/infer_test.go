package load_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/tests/services"
)

// infer also proves that the proposal loads every row.
func (s *site) infer(file string) infer.Inference {
	s.Helper()
	inferred, err := infer.Files(s.Context(), s.location, loadspec.Source{File: file})
	if err != nil {
		s.Fatal(err)
	}
	s.exec("drop table if exists t")
	l := step()
	l.From, l.Columns = inferred.From, inferred.Columns
	if loaded := s.run(s.job(l, monday)).Rows.Loaded; loaded != inferred.Rows {
		s.Errorf("loaded %d of %d rows", loaded, inferred.Rows)
	}
	return inferred
}

func TestInfer(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	for _, c := range []struct{ content, columns, decimal, nulls, note string }{
		{content: "id,Zip Code,phone,price\n1,0551,+8655,9.5\n2,1234,+8656,10\n", columns: "id int, zip_code text, phone text, price decimal(12,2)"},
		{content: "a,b,c,d\ntrue,Yes,12345678901234567890,\nFALSE,No,1,\n", columns: "a bool, b text, c text, d text"},
		{content: "a,b,c\n2026-11-30,2026-11-30 10:00,2026-11-30T10:00Z\n", columns: "a date, b timestamp, c timestamptz"},
		{content: "a,b\n01/02/2026,01/02/2026\n13/02/2026,02/02/2026\n", columns: "a date DD/MM/YYYY, b text", note: "MM/DD/YYYY"},
		{content: "Report\n\na;b\n1,5;1.234\n2;3\n", columns: "a decimal(12,2), b int", decimal: ",", note: "line 3"},
		{content: "a;b\nx;1.234\n", columns: "a text, b text", note: "from.decimal"},
		{content: "a,b\n1.5,\"1,234\"\n", columns: "a decimal(12,2), b int", decimal: "."},
		{content: "a,b\n1,x\nNA,y\n", columns: "a int, b text", nulls: "NA"},
		{content: "a,country\n1,DE\nNA,NA\n", columns: "a text, country text", note: "from.nulls"},
		{content: ",id,ID,2026,etl_time\n1,2,3,4,5\n", columns: "column_1 int, id int, ID_2 int, column_2026 int, column_etl_time int", note: "from.header"},
	} {
		s.write("in.csv", c.content)
		inferred := s.infer("in.csv")
		var columns []string
		for _, column := range inferred.Columns {
			columns = append(columns, strings.TrimSpace(column.Name+" "+column.Type+" "+column.Format.String()))
		}
		notes := strings.Join(inferred.Notes, " ")
		if strings.Join(columns, ", ") != c.columns || inferred.From.Decimal != c.decimal || fmt.Sprint(inferred.From.Nulls) != "["+c.nulls+"]" ||
			!strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%q gave %+v", c.content, inferred)
		}
	}
}

func TestInferReadsTheWholeFile(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	s.write("in.csv", numbered(6000)+"0.125,last\n")
	if inferred := s.infer("in.csv"); inferred.Columns[0].Type != "decimal(12,3)" || !slices.Equal(inferred.Unique, []string{"note"}) {
		t.Errorf("got %+v", inferred)
	}
}

func TestInferTelcoChurn(t *testing.T) {
	t.Parallel()
	inferred := onSQLite(t).infer(filepath.Join(services.Data(t), "Telco-Customer-Churn.csv"))
	total := inferred.Columns[19]
	if total.Name != "TotalCharges" || total.Type != "decimal(12,2)" || len(inferred.NotNull) != 20 || slices.Contains(inferred.NotNull, total.Name) ||
		!slices.Equal(inferred.Unique, []string{"customerID"}) {
		t.Errorf("got %+v", inferred)
	}
}
