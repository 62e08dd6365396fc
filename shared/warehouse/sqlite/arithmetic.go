package sqlite

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

// piece is a token, or all that stands between a pair of brackets.
type piece struct {
	text string
	// word is a token's text in lower case, or the bracket that opens a group.
	word    string
	operand bool
}

var (
	// keywords are those that can stand beside an expression.
	keywords = strings.Fields(`all and as asc between by collate desc distinct else escape except from glob group groups
		having in intersect is isnull join limit match not notnull offset on or order range regexp rows select then union
		using values when where window with`)
	comparisons = strings.Fields("< > <= >= = == != <> between and in is not")
)

// exactArithmetic puts the functions that Exact defines in the place of sum, total, avg, +, - and *.
func exactArithmetic(query string) string {
	var tokens []piece
	done := 0
	for token := range sqltext.Tokens(query, sqltext.SQLite) {
		if token.Offset < done || token.Kind == sqltext.Space || token.Kind == sqltext.Comment {
			continue
		}
		next := piece{text: token.Text, operand: token.Kind != sqltext.Symbol}
		if long := wide.LongToken.FindString(query[token.Offset:]); long != "" {
			next = piece{text: long, operand: !strings.ContainsAny(long[:1], "-|<>!=")}
		}
		next.word = strings.ToLower(next.text)
		done = token.Offset + len(next.text)
		next.operand = next.operand && !slices.Contains(keywords, next.word)
		tokens = append(tokens, next)
	}
	rewritten, rest := rewriteUntil(tokens, "")
	if len(rest) > 0 {
		return query
	}
	return rewritten
}

var closers = map[string]string{"(": ")", "case": "end"}

// rewriteUntil rewrites the tokens before closer, and returns those from there on.
func rewriteUntil(tokens []piece, closer string) (text string, rest []piece) {
	var level []piece
	for len(tokens) > 0 {
		next := tokens[0]
		// A column may be named end, which then stands where an operand is due.
		if next.word == closer && (closer != "end" ||
			len(level) > 0 && (level[len(level)-1].operand || strings.HasSuffix(level[len(level)-1].word, "null"))) {
			break
		}
		tokens = tokens[1:]
		if inner, opens := closers[next.word]; opens {
			next.text, tokens = rewriteUntil(tokens, inner)
			next.text, next.operand = next.word+" "+next.text, true
			if len(tokens) > 0 {
				next.text, tokens = next.text+" "+inner, tokens[1:]
			}
		}
		level = append(level, next)
	}
	level = combine(combine(operands(level), "*", "/", "%"), "+", "-")
	texts := make([]string, len(level))
	for i, p := range level {
		texts[i] = p.text
		// A number too wide for a REAL is text, which SQLite would put above every number.
		if p.word == computed && (slices.Contains(comparisons, wordAt(level, i-1)) ||
			slices.Contains(comparisons, wordAt(level, i+1))) {
			texts[i] = "(" + p.text + " + 0)"
		}
	}
	return strings.Join(texts, " "), tokens
}

// computed is the word of a call to one of Weir's functions.
const computed = "(computed)"

func wordAt(level []piece, i int) string {
	if i < 0 || i >= len(level) {
		return ""
	}
	return level[i].word
}

// operands joins into one piece each run that binds more tightly than multiplication.
func operands(level []piece) (joined []piece) {
	for i := 0; i < len(level); {
		end := operandEnd(level, i, len(joined) == 0 || !joined[len(joined)-1].operand)
		if end <= i+1 {
			joined = append(joined, level[i])
			i++
			continue
		}
		run := level[i:end]
		whole := piece{operand: true}
		texts := make([]string, len(run))
		window := slices.ContainsFunc(run, func(p piece) bool { return p.word == "over" })
		for j, p := range run {
			texts[j] = p.text
			if (p.word == "sum" || p.word == "total" || p.word == "avg") && wordAt(run, j+1) == "(" && !window {
				texts[j], whole.word = "weir_"+p.word, computed
			} else if strings.HasPrefix(p.word, "weir_") && wordAt(run, j+1) == "(" {
				whole.word = computed
			}
		}
		whole.text = strings.Join(texts, " ")
		if run[0].word == "-" && whole.word == computed {
			whole.text = "weir_subtract(0, " + strings.Join(texts[1:], " ") + ")"
		}
		joined = append(joined, whole)
		i = end
	}
	return joined
}

// operandEnd returns where the operand at i ends, or i if there is none. Only where one is due may it have a sign.
func operandEnd(level []piece, i int, due bool) int {
	end := i
	for due && slices.Contains([]string{"-", "+", "~"}, wordAt(level, end)) {
		end++
	}
	if end == len(level) || !level[end].operand {
		return i
	}
	for end++; end < len(level); {
		switch word := level[end].word; {
		case word == "(":
			end++
		case word == "||" || word == "->" || word == "->>":
			end = max(operandEnd(level, end+1, true), end+1)
		case word == "." || word == "collate" || word == "over" || word == "filter" && wordAt(level, end+1) == "(":
			end += 2
		default:
			return end
		}
	}
	return len(level)
}

var exactOperators = map[string]string{"+": "weir_add", "-": "weir_subtract", "*": "weir_multiply"}

// combine applies the operators of one precedence, from the left.
func combine(level []piece, operators ...string) (combined []piece) {
	for _, right := range level {
		last := len(combined) - 1
		if last < 1 || !right.operand || !combined[last-1].operand || !slices.Contains(operators, combined[last].word) {
			combined = append(combined, right)
			continue
		}
		left, operator := combined[last-1].text, combined[last].word
		whole := piece{text: left + " " + operator + " " + right.text, operand: true}
		if function, ok := exactOperators[operator]; ok {
			whole.text, whole.word = function+"("+left+", "+right.text+")", computed
		}
		combined = append(combined[:last-1], whole)
	}
	return combined
}
