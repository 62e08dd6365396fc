package cells

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// InFile starts an error with the file and, if it has one, the line.
func InFile(name string, err error) error {
	if lineErr, ok := errors.AsType[*formats.LineError](err); ok {
		if lineErr.Line == 0 {
			return fmt.Errorf("%s: %s", name, lineErr.Cause)
		}
		return fmt.Errorf("%s:%d: %s", name, lineErr.Line, lineErr.Cause)
	}
	if strings.Contains(err.Error(), name) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
