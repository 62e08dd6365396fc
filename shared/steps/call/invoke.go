package call

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Outcome is what a procedure or function returned.
type Outcome struct {
	// Code is nil if it returned none. Of several rows, the first with a code other than 0 gives Code and Message.
	Code    *int64
	Message string
	Columns []string
	// Rows are the first of the Count rows.
	Rows  [][]*string
	Count int64
}

// Invoke calls a procedure or function, and keeps at most so many of its rows. It can change data only if reader can.
func Invoke(
	ctx context.Context, reader warehouse.Reader, macros calendar.Macros, call *Call, keep int,
) (Outcome, error) {
	result, err := start(ctx, reader, macros, call)
	if err != nil {
		return Outcome{}, err
	}
	var outcome Outcome
	for _, column := range result.Columns() {
		outcome.Columns = append(outcome.Columns, column.Name)
	}
	code, message := roles(result.Columns())
	for err == nil && result.Next() {
		values := result.Values()
		outcome.Count++
		if len(outcome.Rows) < keep {
			outcome.Rows = append(outcome.Rows, values)
		}
		err = outcome.read(values, code, message)
	}
	return outcome, cmp.Or(result.Close(), err)
}

func start(
	ctx context.Context, reader warehouse.Reader, macros calendar.Macros, call *Call,
) (_ warehouse.Rows, err error) {
	caller, ok := reader.(warehouse.Caller)
	if !ok {
		engine := sqltext.EngineNamed(reader.Dialect().Engine)
		return nil, fmt.Errorf("%s has no stored procedures or functions to call", engine.Title)
	}
	routine := warehouse.Routine{Function: call.Function != "", Args: make([]*string, len(call.Args))}
	if routine.Name, err = macros.Name(call.Routine()); err != nil {
		return nil, err
	}
	for i, argument := range call.Args {
		if argument != nil {
			text, err := macros.Text(string(*argument))
			if err != nil {
				return nil, fmt.Errorf("argument %d: %w", i+1, err)
			}
			routine.Args[i] = &text
		}
	}
	return caller.Call(ctx, routine)
}

// roles finds the columns of the code and the message: by name, or else the first of a fitting type. -1 means none.
func roles(columns []warehouse.Column) (code, message int) {
	named := func(names ...string) int {
		return slices.IndexFunc(columns, func(column warehouse.Column) bool {
			return slices.Contains(names, strings.ToLower(column.Name))
		})
	}
	code = named("code", "return_code")
	if code < 0 {
		code = slices.IndexFunc(columns, func(column warehouse.Column) bool {
			return slices.Contains([]rows.Kind{rows.Int, rows.Bool, rows.Decimal}, column.Type.Kind) ||
				column.Native == "numeric"
		})
	}
	message = named("message", "return_message")
	for i := 0; message < 0 && i < len(columns); i++ {
		if i != code && columns[i].Type.Kind == rows.Text {
			message = i
		}
	}
	return code, message
}

var truthCodes = map[string]string{"true": "0", "false": "1"}

func (o *Outcome) read(values []*string, code, message int) error {
	if o.Code != nil && *o.Code != 0 {
		return nil
	}
	if code >= 0 {
		text := "NULL"
		if values[code] != nil {
			text = strings.TrimSpace(*values[code])
		}
		number, err := strconv.ParseInt(cmp.Or(truthCodes[text], text), 10, 64)
		if err != nil {
			return fmt.Errorf("its return code, %s, is %.40s and not a whole number", o.Columns[code], text)
		}
		o.Code = &number
	}
	if message >= 0 && (o.Count == 1 || o.Code != nil && *o.Code != 0) {
		o.Message = warehouse.Text(values[message])
	}
	return nil
}
