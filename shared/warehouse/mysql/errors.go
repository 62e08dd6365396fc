package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/weir-etl/weir/shared/warehouse"
)

// The server's error numbers that Weir acts on.
const (
	commandDenied     = 1142
	noSuchDatabase    = 1049
	noSuchTable       = 1146
	cannotPrepare     = 1295
	noSuchSavepoint   = 1305
	newerThanSnapshot = 1412
	inTransaction     = 1568
)

var (
	errLongSend = errors.New("a row or statement is longer than the server's max_allowed_packet; raise that setting")
)

// serverError is an error or a warning, in the server's words.
type serverError struct{ cause *mysql.MySQLError }

func (e serverError) Error() string {
	return fmt.Sprintf("%s (error %d)", strings.TrimSuffix(e.cause.Message, "."), e.cause.Number)
}

func (e serverError) SQLState() string { return string(e.cause.SQLState[:]) }

func (e serverError) Unwrap() error { return e.cause }

func explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, mysql.ErrPktTooLarge):
		return errLongSend
	case errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn):
		return warehouse.ErrLost
	}
	if cause, ok := errors.AsType[*mysql.MySQLError](err); ok {
		fault := &warehouse.Fault{Err: serverError{cause}}
		if found := placeOfFault.FindStringSubmatch(cause.Message); found != nil {
			fault.Rest, fault.Name = found[1], found[2]+found[3]
		}
		return fault
	}
	return err
}

// placeOfFault finds, in a message, the start of what could not be parsed, or else a name that is unknown or ambiguous.
var placeOfFault = regexp.MustCompile(
	`(?s)near '(.*)' at line \d+$|^(?:Unknown column|Column|Table) '([^']+)'|^FUNCTION (\S+) does not`)

func is(err error, numbers ...uint16) bool {
	cause, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, cause.Number)
}

// blamesRow tells an error about data from one about the server, such as a full disk or a lock.
func blamesRow(err error) bool {
	const noDefault, badValue, noPartition, checkFailed = 1364, 1366, 1526, 3819
	cause, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]string{"01", "22", "23", "45"}, string(cause.SQLState[:2])) ||
		is(err, noDefault, badValue, noPartition, checkFailed)
}
