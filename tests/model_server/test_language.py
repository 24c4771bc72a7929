import pytest

from gistline.model_server.language import guess_language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Appen stängs när jag sparar en anteckning utan rubrik.", "sv"),
        ("Sovellus kaatuu, kun tallennan tyhjän muistiinpanon.", "fi"),
        ("Aplikace spadne, když uložím prázdnou poznámku.", "cs"),
        ("Programmet lukker ned, når jeg gemmer en tom note uden overskrift.", "da"),
        ("Az alkalmazás összeomlik, amikor üres jegyzetet mentek.", "hu"),
        ("La aplicación se cierra al guardar.", "es"),
        ("保存笔记的时候程序会崩溃", "zh"),
        ("메모 저장 시 crash 발생", "ko"),
        ("Found when fixing NOTES-1757:", "en"),
        ("", "en"),
    ],
)
def test_the_language_is_told(text, language):
    assert guess_language(text) == language
