"""Which URLs and links look like actions. The forms are those of the applications named beside them."""

import pytest

from crawlyard.crawling.policy.unsafe import ActionRules, is_action_link, is_certain_action_link

unsafe_rule = ActionRules.ALL.reason_to_skip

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
def test_an_ordinary_page_is_not_an_action(target):
    assert unsafe_rule("http://h" + target) is None


def test_the_rule_names_a_token_but_does_not_show_it():
    assert unsafe_rule("http://h/a?csrf_token=s3cret") == "the parameter 'csrf_token' is an anti-forgery token"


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
    ("attributes", "is_certain"),
    [
        ({"data-method": "delete"}, True),
        ({"data-turbo-method": "POST"}, True),
        ({"hx-delete": "/a"}, True),
        ({"hx-post": "/cart/items"}, False),  # the link itself is the fallback page
        ({"data-method": "email"}, False),
        ({"data-confirm": "Leave this site?"}, False),
    ],
)
def test_markup_that_leaves_no_doubt(attributes, is_certain):
    assert is_certain_action_link({"href": "/a", **attributes}) is is_certain


CERTAIN_ACTIONS = [
    "/?add-to-cart=7",
    "/shop/?add_to_wishlist=7&color=red",
    "/cart/?remove_item=c4ca4238a0b923820dcc509a6f75849b",
    "/checkout?edd_action=add_to_cart&download_id=3",
    "/cart/add?id=7",
    "/add-to-cart/7",
    "/checkout/cart/add/uenc/aHR0/product/7/form_key/Xy12/",
    "/index.php?title=Boat&action=delete",
    "/wp-admin/plugins.php?plugin=a&_wpnonce=9f2c41d0aa",
    "/orders/17/delete",
    "/orders/17/%64elete",
    "/blog/posts/17/delete",
    "/checkout/cart/add/product/7/",
    "/index.php?route=checkout/cart/add&product_id=7",
    "/cart?add=1&id_product=7",
    "/index.php?action=buy_now&products_id=7",
    "/cart/change?line=1&quantity=0",
    "/cart/clear",
    "/deleteItem?id=3",
    "/messages/7/mark-as-read",
    "/comments/delete/17",
    "/delete.php?id=3",
    "/list?deleteid=3",
    "/newsletter/unsubscribe?token=81b2c7",
]
READ_WITHOUT_CREDENTIALS = [
    "/docs/api/users/delete",
    "/docs/15/delete",
    "/tag/delete/2",
    "/api/cart/add",
    "/buy-now",
    "/index.php?route=checkout/cart",
    "/api/users/delete",
    "/2024/05/delete/",
    "/questions/17/delete-a-row-in-sql",
    "/account/delete",
    "/accounts/logout/",
    "/cart",
    "/compare/17",
    "/shop?remove_filter=3",
    "/reference.php?method=delete",
    "/files/report.pdf?token=81b2c7",
    "/app.js?hash=1a2b3c4d",
]


@pytest.mark.parametrize("target", CERTAIN_ACTIONS)
def test_every_crawl_skips_a_certain_action_unless_told_not_to(target):
    assert [rules for rules in ActionRules if not rules.reason_to_skip("http://h" + target)] == [ActionRules.NONE]


@pytest.mark.parametrize("target", READ_WITHOUT_CREDENTIALS + PAGES)
def test_an_anonymous_crawl_reads_what_may_be_a_page(target):
    assert ActionRules.CERTAIN.reason_to_skip("http://h" + target) is None
