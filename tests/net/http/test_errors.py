import errno

from mannerly.net.http.errors import explain


def test_an_error_of_windows_keeps_its_own_words():
    error = ConnectionRefusedError(errno.EINVAL, "The remote computer refused the network connection")
    error.winerror = 1225
    assert str(explain(error)) == "the remote computer refused the network connection"
