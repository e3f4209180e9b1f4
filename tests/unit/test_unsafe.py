"""Which URLs and links look like actions. The forms are those of the applications named beside them."""

import pytest

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.unsafe import is_action_link, unsafe_rule

ACTIONS = [
    "/accounts/logout/",  # Django
    "/users/sign_out",  # Devise
    "/Account/LogOff",  # ASP.NET
    "/secure/Logout!default.jspa",  # Jira
    "/wp-login.php?action=logout",
    "/wp-admin/comment.php?c=4&action=trashcomment",
    "/wp-admin/plugins.php?plugin=a&_wpnonce=9f2c41d0aa",
    "/shop/?add-to-cart=17",  # WooCommerce
    "/cart/?remove_item=c4ca",
    "/wiki/Special:UserLogout",
    "/index.php?title=Special:UserLogout&returnto=Main",
    "/index.php?title=Boat&action=rollback&from=A",
    "/?q=user/logout",  # Drupal
    "/flag/flag/bookmark/3?token=AbC",
    "/index.php?option=com_users&task=user.logout",  # Joomla
    "/index.php?option=com_x&0123456789abcdef0123456789abcdef=1",
    "/viewforum.php?hash=1a2b3c4d&mark=topics",  # phpBB
    "/course/mod.php?sesskey=Ab12&hide=5",  # Moodle
    "/checkout/cart/add/product/7/form_key/Xy12/",  # Magento
    "/index.php?route=account/logout",  # OpenCart
    "/job/build/doDelete",  # Jenkins
    "/orders/17/delete",
    "/users/7/block",
    "/deleteComment/5",
    "/remove_user.php?name=a",
    "/account/unsubscribe?list=news",
    "/konto/abmelden",
    "/orders/17/%64elete",
    "/app#/logout",
    "/account/delete_account",
    "/posts/my-first-post/delete-post",
    "/blog/7/delete",
    "/deleteuser.php?id=3",
    "/list?deleteid=3",
    "/list?del_id=3",
    "/files/delete/report.pdf",
    "/cart/empty",
    "/notifications/mark-all-as-read",
    "/issues/PROJ-12/close",
    "/index.php?page=logout",
    "/index.php?/user/logout",
    "/userlogout.php",
    "/checkout?edd_action=remove",
]
PAGES = [
    "/",
    "/blog/how-to-delete-your-account",
    "/blog/how-to-logout",
    "/docs/api/remove-user",
    "/2024/05/spam-filters/",
    "/search?q=logout",
    "/search?q=delete+account",
    "/wiki/Block",
    "/wiki/Trash",
    "/docs/api/delete",
    "/annonces?type_annonce=vente",
    "/hr/leave/policy",
    "/annual-leave.aspx",
    "/drop-shipping?page=2",
    "/posts?publish_date=2024&mode=closed&action=published",
    "/mail/deleted",
    "/wp-admin/edit.php?post_status=trash",
    "/wp-admin/edit-comments.php?comment_status=approved",
    "/wp-admin/post.php?post=3&action=edit",
    "/index.php?title=Delete&action=history",
    "/items?page_token=abc&pageToken=def",
    "/img/icons/delete.png",
    "/returns/cancellation-policy",
]


@pytest.mark.parametrize("target", ACTIONS)
def test_an_action_is_recognised(target):
    assert unsafe_rule("http://h" + target)


@pytest.mark.parametrize("target", PAGES)
def test_a_page_is_no_action(target):
    assert unsafe_rule("http://h" + target) is None


def test_the_rule_names_a_token_but_does_not_show_it():
    assert unsafe_rule("http://h/a?csrf_token=s3cret") == "it carries an anti-forgery token in 'csrf_token'"


@pytest.mark.parametrize(
    ("attributes", "is_action"),
    [
        ({"data-method": "delete"}, True),
        ({"data-turbo-method": "POST"}, True),
        ({"data-confirm": None}, True),
        ({"onclick": "return confirm('Sure?')"}, True),
        ({"data-hx-put": "/a"}, True),
        ({"data-method": "get"}, False),
        ({"onclick": "track()"}, False),
    ],
)
def test_markup_that_marks_an_action(attributes, is_action):
    assert is_action_link({"href": "/a", **attributes}) is is_action


@pytest.mark.parametrize(
    ("options", "avoids"),
    [
        ({}, False),
        ({"header": ["Accept-Language: de"]}, False),
        ({"header": ["X-Api-Key: 1"]}, True),
        ({"auth": "a:b"}, True),
        ({"cookie": ["a=b"], "allow_unsafe": True}, False),
    ],
)
def test_only_credentials_turn_the_guard_on(options, avoids):
    assert CrawlOptions(**options).avoids_actions is avoids
