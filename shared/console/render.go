package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"sync"

	"github.com/weir-etl/weir/shared/api"
)

// A template whose name starts with an underscore holds parts that every page may use.
//
//go:embed assets templates/*.html
var files embed.FS

// frame is what the layout shows around a page.
type frame struct {
	Title, Section, Notice string
	Navigation             []entry
	Page                   any
}

// show renders templates/NAME.html, which defines "main", inside the layout.
func (v *visit) show(name, title string, page any) error {
	return v.showAs(http.StatusOK, name, title, page)
}

func (v *visit) showAs(status int, name, title string, page any) error {
	notice, _ := url.QueryUnescape(v.cookies.take(noticeCookie)) // a damaged one is not shown
	return v.render(status, name, "layout", frame{
		Title: title, Section: v.section, Notice: notice, Navigation: navigation(v.console.routes, v.caller),
		Page: page,
	})
}

// parsed holds a pool of each page's templates. A visit borrows one, so that it can give it functions of its own.
var parsed sync.Map

// render answers with one part of a page's template. It writes nothing unless the whole of that succeeds.
func (v *visit) render(status int, name, part string, data any) (err error) {
	found, _ := parsed.LoadOrStore(name, &sync.Pool{})
	pool := found.(*sync.Pool)
	page, _ := pool.Get().(*template.Template)
	if page == nil {
		if page, err = parse(name); err != nil {
			return err
		}
	}
	defer pool.Put(page)
	var html bytes.Buffer
	if err := page.Funcs(v.functions()).ExecuteTemplate(&html, part, data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the visitor has gone
	return nil
}

func parse(name string) (*template.Template, error) {
	functions := new(visit).functions()
	maps.Copy(functions, formats)
	return template.New(name).Funcs(functions).ParseFS(files, "templates/_*.html", "templates/"+name+".html")
}

func (v *visit) functions() template.FuncMap {
	return template.FuncMap{
		"caller": func() api.Caller { return v.caller },
		"may":    func(role api.Role) bool { return v.caller.May(role) },
		"linked": v.linker().linked,
		"csrf": func() template.HTML {
			return template.HTML(`<input type="hidden" name="csrf" value="` + v.formToken() + `">`)
		},
	}
}

// assetVersion changes with any asset, so that browsers may keep them for ever.
var assetVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // they are embedded
	for _, name := range names {
		content, _ := files.ReadFile(name)
		digest.Write(content)
	}
	return hex.EncodeToString(digest.Sum(nil))[:12]
})

func assetPath(name string) string { return fmt.Sprintf("/assets/%s?v=%s", name, assetVersion()) }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.URL.Query().Get("v") == assetVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	assets, _ := fs.Sub(files, "assets") // the name is valid
	http.ServeFileFS(w, r, assets, r.PathValue("name"))
}
