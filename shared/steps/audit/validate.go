package audit

import (
	"math/big"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// checkBounds checks the min and max of a mapping. want says in words what valid accepts.
func checkBounds(
	c spec.Checker, n *decode.Node, least, most *spec.Scalar, want string, valid func(string) bool,
) {
	if !n.Has("min") && !n.Has("max") {
		n.Fault("this check needs min, max or both")
	}
	// fixed returns a bound that is the same in every run.
	fixed := func(key string, bound *spec.Scalar) *big.Float {
		if bound == nil {
			return nil
		}
		text, ok := c.Constant(n.Get(key), string(*bound))
		if !ok {
			return nil
		}
		if !valid(text) {
			n.Get(key).Fault("%s needs %s, not %q", key, want, text)
			return nil
		}
		number, _ := new(big.Float).SetString(string(*bound))
		return number
	}
	if low, high := fixed("min", least), fixed("max", most); low != nil && high != nil && low.Cmp(high) > 0 {
		n.Get("max").Fault("max (%s) is less than min (%s)", *most, *least)
	}
}

// checkColumnList checks a test that is a list of columns.
func checkColumnList(c spec.Checker, n *decode.Node, key string, columns []string) {
	if len(columns) == 0 {
		n.Fault("%s needs at least one column", key)
	}
	for i, column := range columns {
		c.Name(n.Item(i), "a column's name", column)
	}
}

// refuseUndo is for the tests that have the settings of a step.
func refuseUndo(n *decode.Node) {
	if n.Has("undo") {
		n.Key("undo").Fault("a check changes nothing, so it has no undo")
	}
}
