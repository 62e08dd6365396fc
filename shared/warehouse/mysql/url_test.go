package mysql

import "testing"

func TestEachSchemeChecksCertificatesAsItsOwnClientDoes(t *testing.T) {
	for url, checked := range map[string]bool{
		"mariadb://u@db.test/dw": true, "mariadb://u@db.test/dw?ssl-mode=required": false,
		"mariadb://u@localhost/dw": false, "mariadb://u@[::1]/dw": false, "mariadb://u@db.test/dw?socket=db.sock": false,
		"mysql://u@db.test/dw": false,
	} {
		s, err := parseURL(url, "")
		if err != nil {
			t.Fatal(err)
		}
		if s.config.TLS.InsecureSkipVerify == checked || checked && s.config.AllowFallbackToPlaintext {
			t.Errorf("%s: the certificate should be checked: %t", url, checked)
		}
	}
}
