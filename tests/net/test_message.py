from mannerly.net.message import Target


def test_a_url_is_split_into_the_parts_that_a_request_needs():
    assert Target.of("https://[::1]:8443?q#f") == ("https", "[::1]:8443", "[::1]", 8443, "/?q")
    assert Target.of("https://a.test/b@c") == ("https", "a.test", "a.test", 443, "/b@c")
