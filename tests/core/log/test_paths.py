import pytest

from dsh_tui.core.log.paths import absolute_path, ends_with, is_within, path_key, relative_path

SAME_PLACES = [
    [
        r"D:\Code\shop",
        r"d:\code\SHOP" + "\\",
        "D:/Code/shop",
        "/mnt/d/Code/shop",
        r"\\?\D:\Code\shop",
    ],
    ["/home/dev", "/home//dev/", r"\\wsl.localhost\Ubuntu\home\dev", r"\\WSL$\Debian\home\dev"],
    [r"\\Server\Share\a", "//server/share/A", r"\\?\UNC\server\share\a"],
    ["/home/Dev"],
    ["/mnt/data/shop"],
    ["C:\\", "c:", "/mnt/c", r"\\wsl$\Ubuntu\mnt\c"],
]


def test_each_place_has_one_key_of_its_own():
    keys = [{path_key(path) for path in spellings} for spellings in SAME_PLACES]
    assert [len(one) for one in keys] == [1] * len(keys)
    assert len(set().union(*keys)) == len(keys)


@pytest.mark.parametrize(
    ("path", "directory", "expected"),
    [
        ("src/../a.py", "/p", "/p/a.py"),
        ("/q/a.py", "/p", "/q/a.py"),
        ("src/a.py", r"D:\p", r"D:\p\src\a.py"),
        ("C:/q/a.py", "/p", r"C:\q\a.py"),
        (r"odd\name", "/p", r"/p/odd\name"),
        ("./a.py", None, "a.py"),
    ],
)
def test_paths_resolve_by_the_rules_of_their_own_system(path, directory, expected):
    assert absolute_path(path, directory) == expected


def test_only_whole_parts_match():
    assert is_within("/p/shop/a", "/p/shop/") and is_within("/p", "/")
    assert not is_within("/p/shopping", "/p/shop")
    assert ends_with(r"D:\p\Src\Cart.py", "src/cart.py")
    assert not ends_with("/p/mycart.py", "cart.py") and not ends_with("/p/Cart.py", "cart.py")


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("/p/src/a.py", "/p", "src/a.py"),
        (r"D:\P\Src\A.py", "d:/p", r"Src\A.py"),
        (r"D:\P/Src/A.py", r"D:\P", "Src/A.py"),
        ("/q/a.py", "/p", "/q/a.py"),
    ],
)
def test_a_path_is_shortened_only_below_the_folder(path, folder, expected):
    assert relative_path(path, folder) == expected
