"""An OAuth provider and its API, given a port and the secret of the client "etl". Page 2 ends all tokens."""

import sys
from wsgiref.simple_server import make_server

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import include, path

urlpatterns = []


def teas(request):
    from oauth2_provider.models import AccessToken
    from oauth2_provider.oauth2_backends import get_oauthlib_core

    if not get_oauthlib_core().verify_request(request, scopes=["read"])[0]:
        return JsonResponse({"error": "invalid_token"}, status=401)
    page = int(request.GET["page"])
    if page == 2:
        AccessToken.objects.all().delete()
    return JsonResponse({"items": [{"id": page}] if page < 5 else []})


def serve(port, secret):
    settings.configure(
        SECRET_KEY="made-up",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "provider.db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    )
    django.setup()
    from oauth2_provider.models import Application

    call_command("migrate", verbosity=0)
    Application.objects.create(
        client_id="etl",
        client_secret=secret,
        client_type="confidential",
        authorization_grant_type="client-credentials",
    )
    urlpatterns.extend([path("o/", include("oauth2_provider.urls")), path("teas", teas)])
    make_server("127.0.0.1", port, get_wsgi_application()).serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2])
